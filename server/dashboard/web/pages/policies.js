// Every policy, a page at a time.

import { whole } from "../i18n/format.js";
import { t } from "../i18n/language.js";
import { linkTo } from "../route.js";
import { sparkline } from "../ui/chart.js";
import { h } from "../ui/dom.js";
import { Pager } from "../ui/pager.js";
import { badge, code, empty, heading, table, twoLines } from "../ui/parts.js";
import { countColumns, policyView } from "./policy.js";

/** @satisfies {Record<string, (policy: PolicyFigures) => boolean>} */
const groups = {
  all: () => true,
  refusing: (policy) => policy.refused > 0,
  dryRun: (policy) => policy.limits.some((limit) => limit.dry_run),
  neverMatched: (policy) => policy.matched === 0,
};
/** @typedef {keyof typeof groups} Group */

/** @type {Group} */
let group = "all";
const pager = new Pager(20);

/** @param {Group} wanted */
export function showPolicies(wanted) {
  group = wanted;
  pager.turnTo(0);
}

/** @param {PolicyFigures[]} all */
const groupButtons = (all) =>
  h(
    "div.segments",
    {},
    /** @type {Group[]} */ (Object.keys(groups)).map((name) =>
      h(
        "button",
        { "aria-pressed": String(name === group), onclick: () => showPolicies(name) },
        t(name),
        h("small", {}, whole(all.filter(groups[name]).length)),
      ),
    ),
  );

/** @param {PolicyFigures} policy */
const nameCell = (policy) =>
  twoLines(
    [
      h("a", { href: linkTo("policies", policy.name) }, policy.name),
      groups.dryRun(policy) && badge("warn", t("dryRun")),
      groups.neverMatched(policy) && badge("plain", t("neverMatched")),
    ],
    code(policy.match.join(", ")),
  );

/** @param {PolicyFigures[]} shown */
const policyTable = (shown) =>
  table(shown, ({ name }) => name, [
    { title: t("policy"), cell: nameCell },
    { title: t("traffic"), cell: ({ name }) => sparkline(name) },
    ...countColumns(),
  ]);

/** @param {PolicyFigures[]} all */
function listView(all) {
  const found = all
    .filter(
      (policy) =>
        groups[group](policy) && pager.matches(`${policy.name} ${policy.match.join(" ")}`),
    )
    .sort((a, b) => (group === "refusing" ? b.refused - a.refused : 0));
  return [
    heading(t("policies"), t("policiesLead")),
    h(
      "section.card",
      {},
      h("div.toolbar", {}, groupButtons(all), pager.searchBox(t("findPolicy"))),
      found.length
        ? pager.show(found, policyTable)
        : empty("search", t("nothingFound"), t("nothingFoundHelp")),
    ),
  ];
}

/** @type {import("../shell.js").Page} */
export const policies = {
  id: "policies",
  view: ({ fleet }, name) => (name ? policyView(fleet, name) : listView(fleet.policies)),
};
