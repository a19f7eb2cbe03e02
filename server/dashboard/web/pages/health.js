// The nodes, the store and the breakers.

import { duration, whole } from "../i18n/format.js";
import { t } from "../i18n/language.js";
import { nodesOutOfStep } from "../status.js";
import { h } from "../ui/dom.js";
import { Pager } from "../ui/pager.js";
import { badge, card, code, empty, heading, meter, notice, table, twoLines } from "../ui/parts.js";

/** @import { Content } from "../ui/dom.js" */

const breakerTones = /** @type {const} */ ({ open: "bad", half_open: "warn", closed: "good" });
const breakerPager = new Pager(8);

/** @param {SluiceNode} node */
const nodeName = ({ host, pid }) => (pid === null ? host : `${pid}@${host}`);

/** @param {Figures["store"]} store */
function storeBadge({ healthy, file_failing }) {
  if (!healthy) return badge("bad", t("storeDown"));
  return file_failing ? badge("warn", t("notSaving")) : badge("good", t("healthy"));
}

/** @param {Status} status */
function nodeTable(status) {
  const apart = nodesOutOfStep(status);
  return table(status.nodes, ({ id }) => id, [
    {
      title: t("node"),
      cell: (node) =>
        twoLines(
          [code(nodeName(node)), node.this_node && badge("plain", t("thisNode"))],
          `Sluice ${node.sluice_version}`,
        ),
    },
    {
      title: t("rulesVersion"),
      cell: (node) => [
        code(node.rules_version),
        apart.includes(node) && badge("warn", t("differs")),
      ],
    },
    {
      title: t("store"),
      cell: ({ figures }) => (figures ? storeBadge(figures.store) : t("noFigures")),
    },
    { title: t("uptime"), kind: "number", cell: (node) => duration(node.seen - node.started) },
  ]);
}

/** @param {Content} term @param {...Content} detail */
const fact = (term, ...detail) => h("div", {}, h("dt", {}, term), h("dd", {}, ...detail));

/** @param {Figures["store"]} store */
const storeCard = (store) =>
  card(
    { title: t("store"), aside: storeBadge(store) },
    !store.healthy && h("p.help", {}, t("storeDownHelp")),
    store.file_failing && h("p.help", {}, t("notSavingHelp")),
    h(
      "dl.facts",
      {},
      fact(t("storeKind"), t(store.kind || "noFigures")),
      store.max_keys > 0 &&
        fact(
          t("keysInMemory"),
          meter(store.keys, store.max_keys, store.keys < 0.9 * store.max_keys ? "plain" : "warn"),
          `${whole(store.keys)} / ${whole(store.max_keys)}`,
        ),
      fact(t("overflowed"), whole(store.overflowed)),
      store.kind === "redis" && fact(t("storeErrors"), whole(store.errors)),
    ),
  );

/** @param {Figures["breakers"][number]} breaker */
const breakerFact = ({ name, policy, state }) =>
  fact(
    twoLines(policy || t("defaultUpstream"), code(name)),
    badge(breakerTones[state], t(`breaker_${state}`)),
  );

/** @param {Figures["breakers"]} breakers */
function breakersCard(breakers) {
  const worstFirst = Object.keys(breakerTones).flatMap((wanted) =>
    breakers.filter(({ state }) => state === wanted),
  );
  return card(
    { title: t("breakers") },
    breakers.length
      ? breakerPager.show(worstFirst, (shown) => h("dl.facts", {}, shown.map(breakerFact)))
      : empty("health", t("noBreakers"), t("noBreakersHelp")),
  );
}

/** @type {import("../shell.js").Page} */
export const health = {
  id: "health",
  view: (status) => [
    heading(t("health"), t("healthLead")),
    ...status.nodes.map(
      (node) => node.error && notice("warn", t("nodeFailed", { node: nodeName(node) }), node.error),
    ),
    card({ title: t("nodes") }, nodeTable(status)),
    h("div.halves", {}, storeCard(status.fleet.store), breakersCard(status.fleet.breakers)),
  ],
};
