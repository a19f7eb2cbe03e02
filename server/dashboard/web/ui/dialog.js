// Asks before a change, makes it, and stays open with the reason if it fails.

import { t } from "../i18n/language.js";
import { Remote } from "../remote.js";
import { redraw } from "../screen.js";
import { h, submitting } from "./dom.js";
import { notice } from "./parts.js";
import { announce } from "./toast.js";

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {import("./dom.js").Child[]} body Its named inputs are passed to `act`.
 * @property {string} verb
 * @property {"primary" | "danger"} look
 * @property {(inputs: Record<string, string>) => Promise<string>} act Gives what to announce.
 */

/** @type {Question | null} */
let question = null;
/** @type {Remote<string>} */
const attempt = new Remote();

const element = () => document.querySelector("dialog");

/** @param {Question} asked */
export async function ask(asked) {
  question = asked;
  attempt.clear();
  await redraw();
  element()?.showModal();
}

export function closeDialog() {
  element()?.close();
  question = null;
  redraw();
}

/** @param {Question} asked */
async function proceed(asked) {
  if (attempt.isLoading) return;
  const inputs = [...document.querySelectorAll("dialog input")].map((input) => {
    const { name, value } = /** @type {HTMLInputElement} */ (input);
    return [name, value.trim()];
  });
  await attempt.load(asked.act(Object.fromEntries(inputs)));
  if (question !== asked || !attempt.value) return;
  closeDialog();
  announce(attempt.value);
}

/** @param {Question} asked */
const form = (asked) =>
  h(
    "form",
    { onsubmit: submitting(() => proceed(asked)) },
    h("h2", { id: "question" }, asked.title),
    asked.body,
    attempt.error && notice("bad", t("failed"), attempt.error),
    h(
      "div.actions",
      {},
      h(
        "button",
        { type: "button", onclick: closeDialog, disabled: attempt.isLoading },
        t("cancel"),
      ),
      h("button", { class: asked.look, "aria-busy": attempt.isLoading && "true" }, asked.verb),
    ),
  );

/**
 * Escape does not hide a change that is under way, whose outcome would be lost.
 * @param {Event} event
 */
function oncancel(event) {
  event.preventDefault();
  if (!attempt.isLoading) closeDialog();
}

export const dialog = () =>
  h("dialog", { "aria-labelledby": "question", oncancel }, question && form(question));

/**
 * A labelled input for a question's body.
 * @param {string} label
 * @param {Record<string, unknown>} props
 */
export const field = (label, props) =>
  h("label.field", {}, label, h("input", { autocomplete: "off", ...props }));
