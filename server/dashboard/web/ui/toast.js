// A few seconds' word that something was done.

import { redraw } from "../screen.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";

const shownMs = 6000;
let message = "";
let timer = 0;

/** @param {string} text */
export function announce(text) {
  message = text;
  clearTimeout(timer);
  if (text) timer = setTimeout(announce, shownMs, "");
  redraw();
}

export const toast = () =>
  h("div.toast", { role: "status" }, message && h("div", {}, icon("good"), message));
