// The locks that are held, and taking one from its holder.

import { api } from "../api.js";
import { duration } from "../i18n/format.js";
import { t } from "../i18n/language.js";
import { Remote } from "../remote.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { Pager } from "../ui/pager.js";
import { code, empty, heading, loaded, notice, table } from "../ui/parts.js";

/** @type {Remote<{ locks: HeldLock[], complete: boolean }>} */
const held = new Remote();
const pager = new Pager(20);

/** @param {HeldLock} lock */
const askToForce = (lock) =>
  ask({
    title: t("forceQuestion"),
    body: [h("p.subject", {}, code(lock.key)), h("p", {}, t("forceHelp", { holder: lock.holder }))],
    verb: t("force"),
    look: "danger",
    async act() {
      await api.release(lock);
      await held.load(api.locks());
      return t("forced");
    },
  });

/** @param {HeldLock[]} shown */
const lockTable = (shown) =>
  table(shown, ({ key, holding }) => `${key} ${holding}`, [
    { title: t("lock"), cell: ({ key }) => code(key) },
    { title: t("holder"), cell: ({ holder }) => code(holder) },
    {
      title: t("heldFor"),
      kind: "number",
      cell: ({ age_ms }) => (age_ms === null ? "–" : duration(age_ms)),
    },
    {
      title: t("leaseLeft"),
      kind: "number",
      cell: ({ expires_in_ms }) => (expires_in_ms < 0 ? "–" : duration(expires_in_ms)),
    },
    {
      title: t("action"),
      kind: "action",
      cell: (lock) => h("button", { onclick: () => askToForce(lock) }, t("force")),
    },
  ]);

/** @param {HeldLock[]} all */
function lockList(all) {
  if (!all.length) return empty("locks", t("noLocks"), t("noLocksHelp"));
  const found = all.filter(({ key, holder }) => pager.matches(`${key} ${holder}`));
  return found.length
    ? pager.show(found, lockTable)
    : empty("search", t("nothingFound"), t("nothingFoundHelp"));
}

/** @type {import("../shell.js").Page} */
export const locks = {
  id: "locks",
  refresh() {
    if (!held.isLoading && !document.hidden) held.load(api.locks());
  },
  view: () => [
    heading(t("locks"), t("locksLead"), pager.searchBox(t("findLock"))),
    ...loaded(held, (list) => [
      !list.complete && notice("warn", t("locksIncomplete"), t("locksIncompleteHelp")),
      h("section.card", {}, lockList(list.locks)),
    ]),
  ],
};
