// The admin token, which is kept for this tab only.

import { focus, redraw } from "./screen.js";

const stored = "sluice.token";

export let token = sessionStorage.getItem(stored);
/** Whether the last token was refused. */
export let wasRefused = false;

/** @param {string} text */
export function signIn(text) {
  // No token has other characters, and a header could not carry them all.
  if (!/^[!-~]+$/.test(text)) return refuseToken();
  token = text;
  wasRefused = false;
  sessionStorage.setItem(stored, token);
  redraw();
}

/** Asks for another token, and keeps what was being edited. */
export function refuseToken() {
  token = null;
  wasRefused = true;
  sessionStorage.removeItem(stored);
  focus("input");
}

/** Loads the page again, so that nothing that it has read remains. */
export function signOut() {
  sessionStorage.removeItem(stored);
  location.reload();
}
