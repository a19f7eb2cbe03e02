// One policy: its chart, its limits and whom it refuses.

import { whole } from "../i18n/format.js";
import { t } from "../i18n/language.js";
import { linkTo } from "../route.js";
import { outcomes } from "../traffic.js";
import { chart, rates } from "../ui/chart.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { badge, card, code, empty, heading, notice, table } from "../ui/parts.js";
import { mostRefused } from "./most_refused.js";
import { revealPolicy } from "./rules.js";

/** @template {import("../i18n/language.js").Phrase} Name @param {Name} name */
const countColumn = (name) => ({
  title: t(name),
  kind: /** @type {const} */ ("number"),
  cell: (/** @type {Record<Name, number>} */ counts) =>
    h("span", { class: counts[name] ? name : "zero" }, whole(counts[name])),
});

export const countColumns = () => outcomes.map(countColumn);

/** @param {LimitFigures[]} limits */
const limitTable = (limits) =>
  table(limits, ({ id }) => id, [
    {
      title: t("limit"),
      cell: (limit) => [code(limit.name), limit.dry_run && badge("warn", t("dryRun"))],
    },
    ...countColumns(),
    countColumn("key_missing"),
    countColumn("queued"),
  ]);

/** @param {Figures} fleet @param {string} name */
export function policyView(fleet, name) {
  const policy = fleet.policies.find((candidate) => candidate.name === name);
  const back = h("a.back", { href: linkTo("policies") }, icon("back"), t("policies"));
  if (!policy) return [back, h("div.card", {}, empty("search", t("noSuchPolicy", { name })))];
  return [
    back,
    heading(
      name,
      code(policy.match.join(", ")),
      h(
        "a.button",
        { href: linkTo("rules"), onclick: () => revealPolicy(name) },
        icon("rules"),
        t("editPolicy"),
      ),
    ),
    policy.matched === 0 && notice("warn", t("neverMatched"), t("neverMatchedHelp")),
    h(
      "div.split",
      {},
      h("section.card.large-chart", {}, rates(policy), chart(name)),
      mostRefused(
        fleet.most_refused.filter((caller) => caller.policy === name),
        5,
      ),
    ),
    policy.limits.length > 0 &&
      card(
        { title: t("limits"), aside: h("small", {}, t("sinceStart")) },
        limitTable(policy.limits),
      ),
  ];
}
