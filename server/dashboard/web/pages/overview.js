// Whether all is well, what is being refused, and to whom.

import { duration, whole } from "../i18n/format.js";
import { t } from "../i18n/language.js";
import { linkTo } from "../route.js";
import { byActivity, nodesOutOfStep, sourceOf } from "../status.js";
import { allPolicies } from "../traffic.js";
import { chart, rates } from "../ui/chart.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { badge, card, code, empty, heading } from "../ui/parts.js";
import { mostRefused } from "./most_refused.js";
import { showPolicies } from "./policies.js";

const maxCharts = 4;
const maxUnmatched = 4;

/**
 * @param {string} page
 * @param {import("../ui/parts.js").Tone} tone
 * @param {[string, string, string]} lines
 */
const tile = (page, tone, [label, value, detail]) =>
  h(
    "a.card.tile",
    { key: label, class: tone, href: linkTo(page) },
    h("span", {}, label, tone !== "plain" && icon(tone)),
    h("strong", {}, value),
    h("small", {}, detail),
  );

/** @param {Status} status */
function storeTile({ fleet: { store } }) {
  if (!store.kind) return null;
  const [label, kind] = [t("store"), t(store.kind)];
  if (!store.healthy) return tile("health", "bad", [label, kind, t("storeDown")]);
  if (store.file_failing) return tile("health", "warn", [label, kind, t("notSaving")]);
  if (store.max_keys && store.keys >= store.max_keys)
    return tile("health", "warn", [label, kind, t("storeFull")]);
  return tile("health", "good", [label, kind, t("healthy")]);
}

/** @param {Status} status */
function nodesTile(status) {
  const [label, count] = [t("nodes"), whole(status.nodes.length)];
  const apart = nodesOutOfStep(status).length;
  const failed = status.nodes.filter((node) => node.error).length;
  if (apart) return tile("health", "warn", [label, count, t("nodesApart", { n: apart })]);
  if (failed) return tile("health", "warn", [label, count, t("nodesFailed", { n: failed })]);
  return tile("health", "good", [
    label,
    count,
    t(status.nodes.length > 1 ? "nodesAgree" : "oneNode"),
  ]);
}

/** @param {Status} status */
function rulesTile({ rules, time }) {
  const [label, source] = [t("rulesInForce"), t(`from_${sourceOf(rules)}`)];
  if (rules.failure) return tile("rules", "bad", [label, source, t("changeNotLoaded")]);
  return tile("rules", "good", [
    label,
    source,
    t("inForceFor", { time: duration(Math.max(1000, time - rules.time)) }),
  ]);
}

/** @param {Status} status */
function breakersTile({ fleet: { breakers } }) {
  const label = t("breakers");
  const tripped = breakers.filter(({ state }) => state !== "closed");
  if (!breakers.length) return tile("health", "plain", [label, "–", t("noBreakers")]);
  if (!tripped.length)
    return tile("health", "good", [label, whole(breakers.length), t("allClosed")]);
  return tile("health", "bad", [
    label,
    t("breakersOpen", { n: tripped.length }),
    tripped.map(({ name, policy }) => policy || name).join(", "),
  ]);
}

/** @param {PolicyFigures} policy */
const policyCard = (policy) =>
  h(
    "section.card.policy-card",
    { key: policy.name, "aria-label": policy.name },
    h(
      "div.card-head",
      {},
      h("h2", {}, h("a", { href: linkTo("policies", policy.name) }, policy.name)),
      policy.limits.some((limit) => limit.dry_run) && badge("warn", t("dryRun")),
      code(policy.match.join(", ")),
    ),
    rates(policy),
    chart(policy.name),
  );

/** @param {PolicyFigures[]} policies */
function charts(policies) {
  if (!policies.length)
    return h("div.card", {}, empty("policies", t("noPolicies"), t("noPoliciesHelp")));
  // They keep their order, so that they do not trade places while they are watched.
  const active = byActivity(policies).slice(0, maxCharts);
  return h(
    "div.stack",
    {},
    h(
      "section.card.total",
      { "aria-label": t("allTraffic") },
      h(
        "div.card-head",
        {},
        h("h2", {}, t("allTraffic")),
        rates({ name: allPolicies, limits: [] }),
      ),
      chart(allPolicies),
    ),
    h("div.charts", {}, policies.filter((policy) => active.includes(policy)).map(policyCard)),
    policies.length > maxCharts &&
      h(
        "a.more",
        { href: linkTo("policies"), onclick: () => showPolicies("all") },
        t("allPolicies", { n: whole(policies.length) }),
        icon("next"),
      ),
  );
}

/** @param {Figures} fleet */
function neverMatched({ policies, admitted, refused, unmatched }) {
  if (admitted + refused + unmatched === 0) {
    return card({ title: t("neverMatched") }, h("p.help", {}, t("noRequests")));
  }
  const idle = policies.filter(({ matched }) => matched === 0);
  return card(
    { title: t("neverMatched"), aside: idle.length > 0 && badge("warn", whole(idle.length)) },
    h("p.help", {}, t(idle.length ? "neverMatchedHelp" : "allMatched")),
    h(
      "ul.rows",
      {},
      idle
        .slice(0, maxUnmatched)
        .map(({ name, match }) =>
          h(
            "li",
            { key: name },
            h(
              "a.row",
              { href: linkTo("policies", name) },
              h("strong", {}, name),
              code(match.join(", ")),
              icon("next"),
            ),
          ),
        ),
    ),
    idle.length > maxUnmatched &&
      h(
        "a.more",
        { href: linkTo("policies"), onclick: () => showPolicies("neverMatched") },
        t("showAll"),
        icon("next"),
      ),
  );
}

/** @type {import("../shell.js").Page} */
export const overview = {
  id: "overview",
  view: (status) => [
    heading(t("overview"), t("overviewLead")),
    h(
      "div.tiles",
      {},
      [storeTile, nodesTile, rulesTile, breakersTile].map((view) => view(status)),
    ),
    status.nodes.some(({ figures }) => figures) &&
      h(
        "div.split",
        {},
        charts(status.fleet.policies),
        h("div.stack", {}, mostRefused(status.fleet.most_refused, 6), neverMatched(status.fleet)),
      ),
  ],
};
