// Whatever changes state calls `redraw`, and the whole screen is described again, once.

/** @type {() => void} */
let draw = () => {};
/** @type {Promise<void> | null} */
let pending = null;

/** Resolves once the document shows the present state. */
export function redraw() {
  return (pending ??= Promise.resolve().then(() => {
    pending = null;
    draw();
  }));
}

/** @param {() => void} drawer */
export function drawWith(drawer) {
  draw = drawer;
}

/**
 * Redraws, and then moves the keyboard's focus.
 * @param {string} selector
 */
export async function focus(selector) {
  await redraw();
  /** @type {HTMLElement | null} */ (document.querySelector(selector))?.focus();
}
