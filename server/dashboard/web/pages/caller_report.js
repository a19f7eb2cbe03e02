// Whether a caller is blocked, and by what.

import { duration, whole } from "../i18n/format.js";
import { t } from "../i18n/language.js";
import { linkTo } from "../route.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { Pager } from "../ui/pager.js";
import { badge, card, code, loaded, meter, table, twoLines } from "../ui/parts.js";
import { askToBan, askToReset, callerName } from "./caller_actions.js";
import { report } from "./lookup.js";

const limitPager = new Pager(10);
const claimPager = new Pager(10);

/** @param {string} policy */
const policyLink = (policy) => h("a", { href: linkTo("policies", policy) }, policy);

/** @param {CallerLimit} limit */
const used = ({ quota }) => (quota ? quota.limit - quota.remaining : 0);

/** @param {Fields} fields @param {CallerReport} found */
function verdict(fields, { blocked, limits, claims }) {
  const own = limits.filter(({ scope }) => scope === "caller");
  const enforced = own.filter((limit) => !limit.dry_run && !limit.exempt);
  const resettable = [
    ...own,
    ...claims.filter(({ state }) => state === "done" || state === "unknown"),
  ];
  const verb = own.some(({ blocking }) => blocking) ? "unblock" : "reset";
  return h(
    "section.card.verdict",
    { class: blocked ? "bad" : "good" },
    icon(blocked ? "ban" : "good"),
    h(
      "div",
      {},
      h("h2", { "aria-live": "polite" }, t(blocked ? "blocked" : "notBlocked")),
      callerName(fields),
    ),
    h(
      "div.actions",
      {},
      resettable.length > 0 &&
        h(
          "button",
          {
            key: "reset",
            class: verb === "unblock" && "primary",
            onclick: () => askToReset({ fields }, resettable, verb),
          },
          t(verb),
        ),
      enforced.length > 0 &&
        h("button", { onclick: () => askToBan({ fields }, enforced) }, t("ban")),
    ),
  );
}

/** @param {CallerLimit} limit */
function standing({ exempt, dry_run, banned_ms, retry_after_ms }) {
  if (exempt) return badge("plain", t("exempt"));
  const wait = Math.max(banned_ms, retry_after_ms);
  if (!wait) return badge("good", t("withinLimit"));
  const state = dry_run
    ? badge("warn", t("would_refuse"))
    : badge("bad", t(banned_ms ? "banned" : "overLimit"));
  return twoLines(state, t("endsIn", { time: duration(wait) }));
}

/** @param {CallerLimit} limit */
const limitName = ({ policy, key, scope, subject, count, per_ms, dry_run, overridden }) =>
  twoLines(
    [
      policyLink(policy),
      ` · ${t("countPer", { count: whole(count), per: duration(per_ms) })}`,
      dry_run && badge("warn", t("dryRun")),
      overridden && badge("plain", t("overridden")),
      (scope === "related" || scope === "shared") && badge("plain", t(scope)),
    ],
    code(subject ? `${key} = ${subject}` : key),
  );

/** @param {CallerLimit} limit */
const spending = (limit) =>
  limit.quota &&
  h(
    "div.amount",
    {},
    `${whole(used(limit))} / ${whole(limit.quota.limit)}`,
    meter(used(limit), limit.quota.limit, limit.blocking ? "bad" : "plain"),
  );

/**
 * A related key may be an attacker's, so each is unblocked on its own.
 * @param {CallerLimit} limit
 */
function unblockRelated(limit) {
  const { scope, blocking, fields, policy } = limit;
  if (scope !== "related" || !blocking) return null;
  return h(
    "button",
    { onclick: () => askToReset({ fields, policy }, [limit], "unblock") },
    t("unblock"),
  );
}

/** @param {CallerLimit[]} limits */
function limitsCard(limits) {
  const read = limits
    .filter(({ scope }) => scope !== "incomplete")
    .sort(
      (a, b) => Number(b.blocking) - Number(a.blocking) || Math.sign(used(b)) - Math.sign(used(a)),
    );
  return (
    read.length > 0 &&
    card(
      { title: t("limits") },
      limitPager.show(read, (shown) =>
        table(shown, ({ policy, limit, subject }) => JSON.stringify([policy, limit, subject]), [
          { title: t("limit"), cell: limitName },
          { title: t("used"), kind: "number", cell: spending },
          { title: t("state"), cell: standing },
          { title: t("action"), kind: "action", cell: unblockRelated },
        ]),
      ),
    )
  );
}

/** @param {CallerReport} found */
function listsAndClaimsCard({ lists, claims }) {
  const rows = [
    ...lists
      .filter(({ listed, blocking }) => listed || blocking)
      .map(({ policy, list, listed, blocking }) => ({
        policy,
        what: list,
        state: twoLines(
          badge(blocking ? "bad" : "good", t(listed ? "listed" : "notListed")),
          blocking && t("onlyAnEdit"),
        ),
      })),
    ...claims.flatMap(({ policy, kind, key, state, expires_in_ms }) =>
      state === "incomplete" || state === "free"
        ? []
        : {
            policy,
            what: key ?? kind,
            state: twoLines(
              badge("warn", t(`claim_${state}`)),
              t("endsIn", { time: duration(expires_in_ms) }),
            ),
          },
    ),
  ];
  return (
    rows.length > 0 &&
    card(
      { title: t("listsAndClaims") },
      claimPager.show(rows, (shown) =>
        table(shown, ({ policy, what }) => `${policy} ${what}`, [
          {
            title: t("policy"),
            cell: ({ policy, what }) => twoLines(policyLink(policy), code(what)),
          },
          { title: t("state"), cell: ({ state }) => state },
        ]),
      ),
    )
  );
}

/** @param {CallerReport} found @param {(field: string) => void} addField */
function unread({ limits, lists, claims }, addField) {
  const all = new Set([...limits, ...lists, ...claims].flatMap(({ needs }) => needs));
  // A whole request cannot be typed.
  const needs = [...all].filter((field) => field !== "request");
  return (
    needs.length > 0 &&
    h(
      "div.unread",
      {},
      t("needsFields"),
      needs
        .slice(0, 8)
        .map((field) => h("button", { onclick: () => addField(field) }, icon("add"), code(field))),
    )
  );
}

/** @param {Fields} caller @param {(field: string) => void} addField Asks the user for its value. */
export const callerReport = (caller, addField) =>
  loaded(report, (found) => [
    verdict(caller, found),
    limitsCard(found.limits),
    listsAndClaimsCard(found),
    unread(found, addField),
  ]);
