import { t } from "../i18n/language.js";
import { wasRefused } from "../session.js";
import { field } from "../ui/dialog.js";
import { h, submitting } from "../ui/dom.js";
import { notice } from "../ui/parts.js";
import { brand, switches } from "../ui/switches.js";

const typed = () => document.querySelector("input")?.value.trim() ?? "";

/** @param {(token: string) => void} enter */
export const signInScreen = (enter) =>
  h(
    "main.sign-in",
    {},
    h(
      "form.card",
      { onsubmit: submitting(() => enter(typed())) },
      brand(),
      h("div", {}, h("h1", {}, t("signIn")), h("p", {}, t("signInHelp"))),
      wasRefused && notice("bad", t("wrongToken"), t("wrongTokenHelp")),
      field(t("token"), { type: "password", required: true, autocomplete: "current-password" }),
      h("button.primary", {}, t("signIn")),
    ),
    h("div.switches", {}, switches()),
  );
