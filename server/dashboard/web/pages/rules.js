// Which policies are in force, their editor, and their history.

import { date } from "../i18n/format.js";
import { t } from "../i18n/language.js";
import { redraw } from "../screen.js";
import { sourceOf } from "../status.js";
import { h } from "../ui/dom.js";
import { editor, goToLine } from "../ui/editor.js";
import { icon } from "../ui/icons.js";
import { badge, card, code, heading, loaded, notice, twoLines } from "../ui/parts.js";
import { checkDraft, draft, edit, history, inForce, loadRules, verdict } from "./draft.js";
import { askToDiscard, askToRollBack, overtakenNotice, reviewDraft } from "./rule_changes.js";

/** @type {string | null} */
let toReveal = null;

/**
 * Has the editor open at this policy.
 * @param {string} name
 */
export function revealPolicy(name) {
  toReveal = name;
}

async function reveal() {
  await redraw();
  if (toReveal === null || !inForce.value) return;
  const starts = ["", '"', "'"].map((quote) => `${quote}${toReveal}${quote}:`);
  const lines = (draft?.text ?? inForce.value.policies).split("\n");
  toReveal = null;
  goToLine(
    Math.max(
      0,
      lines.findIndex((line) => starts.some((start) => line.startsWith(start))),
    ) + 1,
  );
}

/** @param {Rules} rules */
function origin(rules) {
  const { file, shared } = rules;
  if (sourceOf(rules) === "file")
    return notice("plain", t("inForce_file"), t("fileInForce", { file }));
  return shared
    ? notice("warn", t("inForce_edit"), t("editOverrides", { file }))
    : notice("plain", t("inForce_edit"), t("editInFile", { file }));
}

/** @param {import("../ui/parts.js").Tone} tone @param {...import("../ui/dom.js").Content} text */
const finding = (tone, ...text) =>
  h(
    "div.finding",
    { key: "finding", class: tone, role: "status" },
    icon(tone),
    h("p", {}, ...text),
  );

function findings() {
  if (!draft) return finding("plain", t("noChanges"));
  if (verdict.error) return finding("warn", verdict.error);
  if (!verdict.value) return finding("plain", t("checking"));
  const { valid, line, problem } = verdict.value;
  if (valid) return finding("good", t("valid"));
  return finding(
    "bad",
    line !== null && h("button.link", { onclick: () => goToLine(line) }, t("line", { line })),
    problem,
  );
}

/** @param {Rules} rules */
const editorCard = (rules) =>
  card(
    { title: t("policies"), aside: draft ? badge("warn", t("notApplied")) : code(rules.version) },
    editor({
      text: draft?.text ?? rules.policies,
      label: t("editorLabel"),
      badLine: verdict.value?.line ?? null,
      onChange: (text) => edit(rules, text),
      onSave: () => reviewDraft(rules),
    }),
    h(
      "div.editor-foot",
      {},
      findings(),
      h(
        "div.actions",
        {},
        h("button", { disabled: !draft, onclick: () => askToDiscard(rules) }, t("discard")),
        h(
          "button.primary",
          { disabled: !draft || verdict.value?.valid === false, onclick: () => reviewDraft(rules) },
          t("review"),
        ),
      ),
    ),
  );

/** @param {Rules} rules @param {Revision[]} revisions */
const historyList = (rules, revisions) =>
  h(
    "ol.rows",
    {},
    revisions.map((revision, index) =>
      h(
        "li.row.revision",
        { key: `${revision.time} ${revision.version}` },
        twoLines(
          revision.note || t(`from_${revision.source}`),
          code(revision.version),
          h("br"),
          date(revision.time),
        ),
        revision.version !== rules.version
          ? h("button", { onclick: () => askToRollBack(rules, revision) }, t("rollBack"))
          : index === 0 && badge("good", t("inForce")),
      ),
    ),
  );

/** @type {import("../shell.js").Page} */
export const rules = {
  id: "rules",
  async refresh({ rules: latest }) {
    const names = /** @type {const} */ (["version", "time", "file_version"]);
    const isStale =
      inForce.error ||
      history.error ||
      names.some((name) => inForce.value?.[name] !== latest[name]);
    if (isStale && !inForce.isLoading) await loadRules();
    if (verdict.error) checkDraft();
    reveal();
  },
  view: ({ rules: { failure } }) => [
    heading(t("rules"), t("rulesLead")),
    failure && notice("bad", t("changeNotLoaded"), failure),
    ...loaded(inForce, (current) => [
      origin(current),
      overtakenNotice(current),
      h(
        "div.split",
        {},
        editorCard(current),
        card(
          { title: t("history") },
          loaded(history, ({ revisions }) => historyList(current, revisions)),
        ),
      ),
    ]),
  ],
};
