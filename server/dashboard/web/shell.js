// What surrounds every page: the navigation, the switches, and word of a lost connection.

import { clock } from "./i18n/format.js";
import { t } from "./i18n/language.js";
import { currentRoute, linkTo } from "./route.js";
import { focus } from "./screen.js";
import { signOut } from "./session.js";
import { status } from "./status.js";
import { h } from "./ui/dom.js";
import { icon } from "./ui/icons.js";
import { iconButton, loading, notice } from "./ui/parts.js";
import { brand, switches } from "./ui/switches.js";

/**
 * @typedef {object} Page
 * @property {"overview" | "policies" | "callers" | "locks" | "rules" | "health"} id Names its
 *   link, its title and its icon.
 * @property {(status: Status, name: string) => import("./ui/dom.js").Child[]} view
 * @property {(status: Status) => void} [refresh] Called on entering it, and with each new status.
 */

/** @param {Page[]} pages @param {Page} current */
const navigation = (pages, current) =>
  h(
    "nav",
    { "aria-label": t("pages") },
    pages.map(({ id }) =>
      h(
        "a",
        { href: linkTo(id), "aria-current": id === current.id && "page" },
        icon(id),
        h("span", {}, t(id)),
      ),
    ),
  );

function connection() {
  if (status.error) return h("span.connection.bad", {}, t("offline"));
  return status.value && h("span.connection.good", {}, t("live"));
}

/** @param {Page} page */
function content(page) {
  const { value, error } = status;
  const since = value ? t("figuresFrom", { time: clock(value.time) }) : "";
  return [
    error && notice("bad", t("connectionLost"), `${error} ${since}`),
    value?.draining && !error && notice("warn", t("draining"), t("drainingHelp")),
    value?.nodes.some(({ figures }) => !figures) &&
      notice("warn", t("figuresMissing"), t("figuresMissingHelp")),
    value
      ? h("div.page", { key: page.id }, page.view(value, currentRoute().name))
      : !error && loading(),
  ];
}

/** @param {Page[]} pages @param {Page} current */
export const shell = (pages, current) =>
  h(
    "div.shell",
    {},
    h("button.skip", { onclick: () => focus("main") }, t("skip")),
    h(
      "header.side",
      {},
      h("div.masthead", {}, brand(), connection()),
      navigation(pages, current),
      h("div.switches", {}, switches(), iconButton("leave", t("signOut"), signOut)),
    ),
    h("main", { tabindex: -1 }, content(current)),
  );
