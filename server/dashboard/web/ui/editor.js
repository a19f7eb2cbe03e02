// A text area with line numbers and colours. Its own letters are transparent, over a copy of
// just the lines in view, so a long text costs no more than a short one.

import { h, patch, valueOf } from "./dom.js";

/**
 * @typedef {object} Editing
 * @property {string} text
 * @property {string} label
 * @property {number | null} badLine From 1.
 * @property {(text: string) => void} onChange
 * @property {() => void} onSave
 */

const area = () => /** @type {HTMLTextAreaElement} */ (document.querySelector(".editor textarea"));
const lineHeight = () => parseFloat(getComputedStyle(area()).lineHeight);

const tokenKinds = [
  /(?<comment>(?<=^|\s)#.*)/,
  /(?<quoted>(?<=^|[\s[{,])(?:"[^"]*"|'[^']*'))/,
  /(?<name>[^\s:,[\]{}]+(?=:(?:\s|$)))/,
  /[^\s:,[\]{}]+|./,
];
const tokens = new RegExp(tokenKinds.map(({ source }) => source).join("|"), "gs");

/** @param {string} line */
const coloured = (line) =>
  [...line.matchAll(tokens)].map((match) => {
    const kind = Object.entries(match.groups ?? {}).find(([, text]) => text)?.[0];
    return kind
      ? h("span", { class: kind === "name" && match.index === 0 ? "policy" : kind }, match[0])
      : match[0];
  });

/** @param {HTMLElement} copy @param {Editing} editing */
function paint(copy, { text, badLine }) {
  const { scrollTop, scrollLeft, clientHeight } = area();
  const height = lineHeight();
  const first = Math.max(0, Math.floor(scrollTop / height) - 1);
  const lines = text.split("\n").slice(first, first + Math.ceil(clientHeight / height) + 2);
  copy.style.setProperty("--up", `${first * height - scrollTop}px`);
  copy.style.setProperty("--left", `${-scrollLeft}px`);
  patch(
    copy,
    lines.map((line, index) =>
      h(
        "div",
        { key: first + index, class: first + index + 1 === badLine && "mistake" },
        h("i", {}, String(first + index + 1)),
        h("div", {}, h("code", {}, coloured(line))),
      ),
    ),
  );
}

/**
 * Tab is left to move the focus, as YAML has no use for it.
 * @param {KeyboardEvent} event
 * @param {Editing} editing
 */
function onKey(event, { onSave }) {
  if (event.isComposing) return;
  if ((event.ctrlKey || event.metaKey) && ["s", "Enter"].includes(event.key)) {
    event.preventDefault();
    onSave();
  } else if (event.key === "Enter") {
    event.preventDefault();
    const { value, selectionStart } = area();
    const line = value.slice(0, selectionStart).split("\n").at(-1) ?? "";
    // No other way of inserting text can be undone.
    document.execCommand("insertText", false, `\n${/^ */.exec(line)?.[0]}`);
  }
}

/** @param {Editing} editing */
export function editor(editing) {
  const repaint = () => paint(/** @type {HTMLElement} */ (area().nextElementSibling), editing);
  return h(
    "div.editor",
    {},
    h("textarea", {
      "aria-label": editing.label,
      "aria-invalid": editing.badLine !== null && "true",
      wrap: "off",
      spellcheck: "false",
      autocapitalize: "off",
      value: editing.text,
      oninput: (/** @type {Event} */ event) => editing.onChange(valueOf(event)),
      onkeydown: (/** @type {KeyboardEvent} */ event) => onKey(event, editing),
      onscroll: repaint,
    }),
    h("div.copy", { "aria-hidden": "true", draw: repaint }),
  );
}

/**
 * Puts the caret at a line's start, and the line in view.
 * @param {number} line From 1.
 */
export function goToLine(line) {
  const offset = area()
    .value.split("\n", line - 1)
    .reduce((sum, text) => sum + text.length + 1, 0);
  area().focus();
  area().setSelectionRange(offset, offset);
  area().scrollTo(0, (line - 4) * lineHeight());
}
