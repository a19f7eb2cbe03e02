import { redraw } from "./screen.js";

/**
 * The outcome of the latest of a series of calls. A failure keeps the value before it.
 * @template T
 */
export class Remote {
  /** @type {T | null} */
  value = null;
  /** @type {string | null} */
  error = null;
  /** @type {Promise<T> | null} */
  #awaited = null;

  get isLoading() {
    return this.#awaited !== null;
  }

  /** @param {Promise<T>} call */
  async load(call) {
    this.#awaited = call;
    redraw();
    const [outcome] = await Promise.allSettled([call]);
    if (this.#awaited !== call) return;
    this.#awaited = null;
    this.error = outcome.status === "rejected" ? outcome.reason.message : null;
    if (outcome.status === "fulfilled") this.value = outcome.value;
    redraw();
  }

  /** Also forgets the call that is under way. */
  clear() {
    this.value = this.error = this.#awaited = null;
    redraw();
  }
}
