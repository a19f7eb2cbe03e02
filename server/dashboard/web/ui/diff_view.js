import { whole } from "../i18n/format.js";
import { t } from "../i18n/language.js";
import { diffLines } from "./diff.js";
import { h } from "./dom.js";

const context = 3;
const looks = {
  same: { tone: "plain", sign: "", tag: "span" },
  removed: { tone: "bad", sign: "−", tag: "del" },
  added: { tone: "good", sign: "+", tag: "ins" },
};

/** @param {string} text */
const linesOf = (text) => text.replace(/\n$/, "").split("\n");

/**
 * The changed lines among their neighbours, numbered as in the new text.
 * @param {string} before
 * @param {string} after
 */
export function diffView(before, after) {
  const lines = diffLines(linesOf(before), linesOf(after));
  const isNearChange = (/** @type {number} */ index) =>
    lines
      .slice(Math.max(0, index - context), index + context + 1)
      .some(({ kind }) => kind !== "same");
  let number = 0;
  const rows = lines.map(({ kind, text }, index) => {
    if (kind !== "removed") ++number;
    if (!isNearChange(index))
      return (index === 0 || isNearChange(index - 1)) && h("div.gap", {}, "⋯");
    const { tone, sign, tag } = looks[kind];
    return h(
      "div",
      { class: tone },
      h("i", {}, kind !== "removed" && String(number)),
      h("b", {}, sign),
      h(tag, {}, text),
    );
  });
  const count = (/** @type {string} */ wanted) =>
    whole(lines.filter(({ kind }) => kind === wanted).length);
  return h(
    "figure.diff",
    {},
    h("figcaption", {}, t("diffSummary", { added: count("added"), removed: count("removed") })),
    h("div.diff-lines", { tabindex: 0, role: "group", "aria-label": t("changes") }, rows),
  );
}
