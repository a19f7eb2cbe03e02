// Applying an edit and rolling back, each after a look at what it changes. The change names the
// version that was compared, so one that somebody else makes meanwhile is never overwritten unseen.

import { api } from "../api.js";
import { t } from "../i18n/language.js";
import { ask, field } from "../ui/dialog.js";
import { diffView } from "../ui/diff_view.js";
import { h } from "../ui/dom.js";
import { notice } from "../ui/parts.js";
import { adopt, checkDraft, discardDraft, draft, verdict } from "./draft.js";

/** @param {Rules} rules @param {string} policies */
const comparison = (rules, policies) => [
  h("p", {}, t(rules.shared ? "goesToNodes" : "goesToFile", { file: rules.file })),
  diffView(rules.policies, policies),
  field(t("note"), { name: "note", maxlength: 200, autofocus: true }),
];

/** @param {Rules} rules */
export const overtakenNotice = (rules) =>
  draft !== null &&
  draft.base !== rules.version &&
  notice("warn", t("overtaken"), t("overtakenHelp"));

/** @param {Rules} rules */
export async function reviewDraft(rules) {
  if (!verdict.value) await checkDraft();
  if (!draft || !verdict.value?.valid) return;
  const { text } = draft;
  ask({
    title: t("applyQuestion"),
    body: [overtakenNotice(rules), ...comparison(rules, text)],
    verb: t("apply"),
    look: "primary",
    async act({ note }) {
      const version = adopt(await api.apply(text, { expected_version: rules.version, note }));
      discardDraft();
      return t("nowInForce", { version });
    },
  });
}

/** @param {Rules} rules @param {Revision} revision */
export const askToRollBack = (rules, { version, policies }) =>
  ask({
    title: t("rollBackQuestion", { version }),
    body: comparison(rules, policies),
    verb: t("rollBack"),
    look: "primary",
    async act({ note }) {
      adopt(await api.rollBack(version, { expected_version: rules.version, note }));
      return t("nowInForce", { version });
    },
  });

/** @param {Rules} rules */
export const askToDiscard = (rules) =>
  ask({
    title: t("discardQuestion"),
    body: [diffView(rules.policies, draft?.text ?? "")],
    verb: t("discard"),
    look: "danger",
    async act() {
      discardDraft();
      return t("discarded");
    },
  });
