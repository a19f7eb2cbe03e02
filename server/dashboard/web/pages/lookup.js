// The caller that is being looked at. It is kept out of the URL, and so of the browser's history.

import { api } from "../api.js";
import { Remote } from "../remote.js";

/**
 * What the form holds.
 * @type {{ terms: { field: string, value: string }[] }}
 */
export const typed = { terms: [] };
/**
 * What was last looked up.
 * @type {Fields | null}
 */
export let caller = null;
/** @type {Remote<CallerReport>} */
export const report = new Remote();

export async function inspectAgain() {
  if (caller) await report.load(api.inspect({ fields: caller }));
}

/** @param {Fields} fields */
export function lookUp(fields) {
  caller = fields;
  typed.terms = Object.entries(fields).map(([field, value]) => ({ field, value }));
  report.clear();
  inspectAgain();
  scrollTo(0, 0);
}
