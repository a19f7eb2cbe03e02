import { redraw } from "../screen.js";
import { en } from "./en.js";
import { zh } from "./zh.js";

/** @typedef {keyof typeof en} Phrase */

const stored = "sluice.language";
const preferred = [localStorage.getItem(stored) ?? "", ...navigator.languages];

/** @type {"en" | "zh-Hans"} */
export let language = preferred.find((tag) => /^(en|zh)\b/.test(tag))?.startsWith("zh")
  ? "zh-Hans"
  : "en";

export function switchLanguage() {
  language = language === "en" ? "zh-Hans" : "en";
  localStorage.setItem(stored, language);
  redraw();
}

/** @param {Phrase} phrase @param {Record<string, string | number>} [values] For each "{name}". */
export const t = (phrase, values = {}) =>
  (language === "en" ? en : zh)[phrase].replace(/\{(\w+)\}/g, (_, name) => String(values[name]));
