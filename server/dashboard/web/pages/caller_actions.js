// Unblocking and banning, each after a question that says what it reaches.

import { api } from "../api.js";
import { t } from "../i18n/language.js";
import { ask, field } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { code } from "../ui/parts.js";
import { inspectAgain } from "./lookup.js";

/** @param {Fields} fields */
export const callerName = (fields) =>
  h(
    "p.subject",
    {},
    Object.entries(fields).map(([name, value]) => h("span", {}, h("small", {}, name), code(value))),
  );

/** @param {{ policy: string }[]} reached */
function reach(reached) {
  const policies = [...new Set(reached.map(({ policy }) => policy))];
  const named = policies.slice(0, 8).join(", ") + (policies.length > 8 ? ", …" : "");
  return h("p", {}, t("reaches", { n: policies.length, policies: named }));
}

/**
 * @param {Caller} caller
 * @param {{ policy: string }[]} reached
 * @param {"unblock" | "reset"} verb
 */
export const askToReset = (caller, reached, verb) =>
  ask({
    title: t(`${verb}Question`),
    body: [callerName(caller.fields), h("p", {}, t("resetHelp")), reach(reached)],
    verb: t(verb),
    look: "primary",
    async act() {
      const { changed } = await api.reset(caller);
      await inspectAgain();
      return t(changed ? "wasReset" : "nothingToReset");
    },
  });

/** @param {Caller} caller @param {{ policy: string }[]} reached */
export const askToBan = (caller, reached) =>
  ask({
    title: t("banQuestion"),
    body: [
      callerName(caller.fields),
      h("p", {}, t("banHelp")),
      reach(reached),
      field(t("banDuration"), { name: "duration", required: true }),
    ],
    verb: t("ban"),
    look: "danger",
    async act({ duration }) {
      const { changed } = await api.ban(caller, duration);
      await inspectAgain();
      return t(changed ? "wasBanned" : "nothingToBan");
    },
  });
