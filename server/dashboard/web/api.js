// The admin API. Paths are relative, so the dashboard also works below a proxy's prefix.

import { t } from "./i18n/language.js";
import { refuseToken, token } from "./session.js";

const patienceMs = 20_000;

/**
 * Throws an `Error` whose message is for the user.
 * @template T
 * @param {string} method @param {string} path @param {object} [body]
 * @returns {Promise<T>}
 */
async function call(method, path, body) {
  const sent = token;
  const reply = await fetch(`api/${path}`, {
    method,
    headers: { Authorization: `Bearer ${sent}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(patienceMs),
  }).catch(() => null);
  if (!reply) throw new Error(t("noAnswer"));
  if (reply.status === 401 && sent === token) refuseToken();
  const json = await reply.json().catch(() => null);
  if (!reply.ok || !json) throw new Error(json?.detail ?? t("badAnswer", { status: reply.status }));
  return json;
}

/** @typedef {{ expected_version: string, note: string }} Change */

export const api = {
  /** @returns {Promise<Status>} */
  status: () => call("GET", "status"),

  /** @returns {Promise<Rules>} */
  rules: () => call("GET", "rules"),
  /** @returns {Promise<{ revisions: Revision[] }>} */
  history: () => call("GET", "rules/history"),
  /** @param {string} policies @returns {Promise<Verdict>} */
  check: (policies) => call("POST", "rules/check", { policies }),
  /** @param {string} policies @param {Change} change @returns {Promise<Rules>} */
  apply: (policies, change) => call("PUT", "rules", { policies, ...change }),
  /** @param {string} version @param {Change} change @returns {Promise<Rules>} */
  rollBack: (version, change) => call("POST", "rules/rollback", { version, ...change }),

  /** @returns {Promise<{ fields: string[] }>} */
  fields: () => call("GET", "callers/fields"),
  /** @param {Caller} caller @returns {Promise<CallerReport>} */
  inspect: (caller) => call("POST", "callers/inspect", caller),
  /** @param {Caller} caller @returns {Promise<CallerReport>} */
  reset: (caller) => call("POST", "callers/reset", caller),
  /** @param {Caller} caller @param {string} duration @returns {Promise<CallerReport>} */
  ban: (caller, duration) => call("POST", "callers/ban", { ...caller, duration }),

  /** @returns {Promise<{ locks: HeldLock[], complete: boolean }>} */
  locks: () => call("GET", "locks"),
  /** @param {HeldLock} lock @returns {Promise<HeldLock>} */
  release: ({ key, holding }) => call("POST", "locks/release", { key, holding }),
};
