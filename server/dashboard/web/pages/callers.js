// The form that finds a caller by what the customer can say.

import { api } from "../api.js";
import { t } from "../i18n/language.js";
import { Remote } from "../remote.js";
import { focus, redraw } from "../screen.js";
import { h, submitting, valueOf } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { empty, heading, iconButton, loaded } from "../ui/parts.js";
import { callerReport } from "./caller_report.js";
import { caller, inspectAgain, lookUp, report, typed } from "./lookup.js";
import { mostRefused } from "./most_refused.js";

/** @type {Remote<{ fields: string[] }>} */
const known = new Remote();
/** The version of the rules whose fields are known. */
let knownFor = "";

/** @param {string[]} fields */
const unused = (fields) =>
  fields.filter((field) => !typed.terms.some((term) => term.field === field));

/** @param {string} field */
function addTerm(field) {
  if (unused([field]).length) typed.terms.push({ field, value: "" });
  focus(`.term:nth-child(${typed.terms.findIndex((term) => term.field === field) + 1}) input`);
}

/** @param {(typeof typed.terms)[number]} term @param {string[]} fields */
function termRow(term, fields) {
  const setter = (/** @type {keyof typeof term} */ name) => (/** @type {Event} */ event) => {
    term[name] = valueOf(event);
    redraw();
  };
  function remove() {
    typed.terms = typed.terms.filter((other) => other !== term);
    focus(".term input");
  }
  return h(
    "div.term",
    {},
    h(
      "select",
      { "aria-label": t("field"), value: term.field, onchange: setter("field") },
      fields
        .filter((field) => field === term.field || unused([field]).length)
        .map((field) => h("option", { key: field }, field)),
    ),
    h("input", {
      "aria-label": t("value"),
      placeholder: t("valueHelp"),
      required: true,
      autocomplete: "off",
      spellcheck: "false",
      value: term.value,
      oninput: setter("value"),
    }),
    typed.terms.length > 1 && iconButton("close", t("removeField"), remove),
  );
}

/** @param {string[]} fields */
function form(fields) {
  if (!fields.length) return h("div.card", {}, empty("callers", t("noFields"), t("noFieldsHelp")));
  const [spare] = unused(fields);
  const search = () =>
    lookUp(Object.fromEntries(typed.terms.map(({ field, value }) => [field, value])));
  return h(
    "form.card.lookup",
    { role: "search", onsubmit: submitting(search) },
    h(
      "div.terms",
      {},
      typed.terms.map((term) => termRow(term, fields)),
    ),
    h(
      "div.actions",
      {},
      h("button.primary", {}, icon("search"), t("lookUp")),
      spare &&
        h(
          "button.quiet",
          { type: "button", onclick: () => addTerm(spare) },
          icon("add"),
          t("addField"),
        ),
    ),
  );
}

async function readFields() {
  const answer = await api.fields();
  const { fields } = answer;
  typed.terms = typed.terms.filter(({ field }) => fields.includes(field));
  // A customer knows a phone number or an account better than an address.
  const likeliest = fields.find((field) => field !== "ip") ?? fields[0];
  if (!typed.terms.length && likeliest) typed.terms = [{ field: likeliest, value: "" }];
  return answer;
}

/** @type {import("../shell.js").Page} */
export const callers = {
  id: "callers",
  refresh({ rules }) {
    if (knownFor !== rules.version || known.error) known.load(readFields());
    knownFor = rules.version;
    if (report.value && !report.isLoading && !document.hidden) inspectAgain();
  },
  view: ({ fleet }) => [
    heading(t("callers"), t("callersLead")),
    h(
      "div.split",
      {},
      h(
        "div.stack",
        {},
        loaded(known, ({ fields }) => form(fields)),
        caller
          ? callerReport(caller, addTerm)
          : h("div.card", {}, empty("search", t("nobodyLookedUp"), t("nobodyLookedUpHelp"))),
      ),
      mostRefused(fleet.most_refused, 12),
    ),
  ],
};
