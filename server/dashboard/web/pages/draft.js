// The policies in force, and the user's edit of them, which outlives a visit to another page.

import { api } from "../api.js";
import { Remote } from "../remote.js";

const pauseMs = 300;

/** @type {Remote<Rules>} */
export const inForce = new Remote();
/** @type {Remote<{ revisions: Revision[] }>} */
export const history = new Remote();
/**
 * Of the draft as it is now, or empty.
 * @type {Remote<Verdict>}
 */
export const verdict = new Remote();
/**
 * With the version that it began from.
 * @type {{ text: string, base: string } | null}
 */
export let draft = null;
let timer = 0;

export const loadRules = () =>
  Promise.all([inForce.load(api.rules()), history.load(api.history())]);

/**
 * Shows the rules that a change has just answered with.
 * @param {Rules} rules
 */
export function adopt(rules) {
  inForce.clear();
  inForce.value = rules;
  history.load(api.history());
  return rules.version;
}

export async function checkDraft() {
  clearTimeout(timer);
  if (draft) await verdict.load(api.check(draft.text));
}

export function discardDraft() {
  draft = null;
  verdict.clear();
}

/** @param {Rules} rules @param {string} text */
export function edit(rules, text) {
  draft = text === rules.policies ? null : { text, base: draft?.base ?? rules.version };
  verdict.clear();
  clearTimeout(timer);
  timer = setTimeout(checkDraft, pauseMs);
}

addEventListener("beforeunload", (event) => draft && event.preventDefault());
