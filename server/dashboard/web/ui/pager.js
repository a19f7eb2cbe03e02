import { whole } from "../i18n/format.js";
import { t } from "../i18n/language.js";
import { redraw } from "../screen.js";
import { h, valueOf } from "./dom.js";
import { icon } from "./icons.js";
import { iconButton } from "./parts.js";

/** Shows a long list a page at a time, and narrows it by what is typed. */
export class Pager {
  #size;
  #page = 0;
  #filter = "";

  /** @param {number} size */
  constructor(size) {
    this.#size = size;
  }

  /** @param {string} label */
  searchBox(label) {
    const oninput = (/** @type {Event} */ event) => {
      this.#filter = valueOf(event);
      this.turnTo(0);
    };
    return h(
      "label.search",
      {},
      icon("search"),
      h("input", {
        type: "search",
        placeholder: label,
        "aria-label": label,
        value: this.#filter,
        oninput,
      }),
    );
  }

  /** @param {string} text */
  matches(text) {
    return text.toLowerCase().includes(this.#filter.trim().toLowerCase());
  }

  /** @param {number} page */
  turnTo(page) {
    this.#page = page;
    redraw();
  }

  /**
   * @template T
   * @param {T[]} items @param {(shown: T[]) => import("./dom.js").Child} view
   */
  show(items, view) {
    const page = Math.max(0, Math.min(this.#page, Math.ceil(items.length / this.#size) - 1));
    const first = page * this.#size;
    const last = Math.min(first + this.#size, items.length);
    return [
      view(items.slice(first, last)),
      items.length > this.#size &&
        h(
          "div.pager",
          {},
          h(
            "span",
            {},
            t("range", { first: whole(first + 1), last: whole(last), total: whole(items.length) }),
          ),
          iconButton("back", t("previousPage"), () => this.turnTo(page - 1), page === 0),
          iconButton("next", t("nextPage"), () => this.turnTo(page + 1), last === items.length),
        ),
    ];
  }
}
