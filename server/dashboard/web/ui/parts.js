// The pieces that pages are made of.

import { t } from "../i18n/language.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";

/** @import { Child, Content } from "./dom.js" */
/** @import { IconName } from "./icons.js" */
/** @typedef {"good" | "warn" | "bad" | "plain"} Tone */

/** @param {Content} title @param {Content} lead @param {...Content} actions */
export const heading = (title, lead, ...actions) =>
  h(
    "div.heading",
    {},
    h("div", {}, h("h1", {}, title), h("p", {}, lead)),
    h("div.actions", {}, ...actions),
  );

/** @param {{ title: string, aside?: Content }} head @param {...Content} body */
export const card = ({ title, aside }, ...body) =>
  h(
    "section.card",
    { key: title, "aria-label": title },
    h("div.card-head", {}, h("h2", {}, title), aside),
    ...body,
  );

/** @param {Tone} tone @param {string} text */
export const badge = (tone, text) => h("span.badge", { class: tone }, text);

/**
 * Text of a caller or of the rules, which cannot turn its neighbours around.
 * @param {string} text
 */
export const code = (text) => h("bdi.code", {}, text);

/** @param {Tone} tone @param {string} title @param {Content} [detail] */
export const notice = (tone, title, detail) =>
  h(
    "div.notice",
    { key: title, class: tone, role: tone === "bad" ? "alert" : "note" },
    icon(tone),
    h("div", {}, h("strong", {}, title), detail && h("p", {}, detail)),
  );

/** @param {IconName} name @param {string} title @param {string} [help] */
export const empty = (name, title, help) =>
  h("div.empty", {}, icon(name), h("strong", {}, title), help && h("p", {}, help));

export const loading = () =>
  h("div.loading", { role: "status", "aria-label": t("loading") }, h("i"), h("i"), h("i"));

/**
 * A remote value, with why it is stale or missing.
 * @template T
 * @param {import("../remote.js").Remote<T>} remote @param {(value: T) => Content} view
 * @returns {Child[]}
 */
export const loaded = ({ value, error }, view) =>
  [
    error && notice("bad", t("couldNotLoad"), error),
    value ? view(value) : !error && loading(),
  ].flat();

/** @param {IconName} name @param {string} label @param {() => unknown} onclick */
export const iconButton = (name, label, onclick, disabled = false) =>
  h(
    "button.quiet.square",
    { type: "button", title: label, "aria-label": label, onclick, disabled },
    icon(name),
  );

/** @param {number} used @param {number} total @param {Tone} tone */
export const meter = (used, total, tone) =>
  h(
    "svg.meter",
    { class: tone, "aria-hidden": "true" },
    h("rect", { width: `${Math.min(100, (100 * used) / (total || 1))}%`, height: "100%", rx: 3 }),
  );

/**
 * A cell repeats its column's title, by which narrow screens label it.
 * @template T
 * @param {T[]} rows
 * @param {(row: T) => string} keyOf
 * @param {{ title: string, kind?: "number" | "action", cell: (row: T) => Content }[]} columns
 */
export const table = (rows, keyOf, columns) =>
  h(
    "table",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        columns.map(({ title, kind }) =>
          h("th", { class: kind, scope: "col" }, h("span", {}, title)),
        ),
      ),
    ),
    h(
      "tbody",
      {},
      rows.map((row) =>
        h(
          "tr",
          { key: keyOf(row) },
          columns.map(({ title, kind, cell }) =>
            h("td", { class: kind, "data-title": title }, cell(row)),
          ),
        ),
      ),
    ),
  );

/**
 * A line, and a lesser one below it.
 * @param {Content} first
 * @param {...Content} second
 */
export const twoLines = (first, ...second) =>
  h("div.two-lines", {}, h("div", {}, first), h("small", {}, ...second));
