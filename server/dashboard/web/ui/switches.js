// What the sign-in screen and the shell share.

import { language, switchLanguage, t } from "../i18n/language.js";
import { switchTheme, theme } from "../theme.js";
import { h } from "./dom.js";
import { iconButton } from "./parts.js";

export const brand = () => h("span.brand", {}, h("img", { src: "logo.svg", alt: "" }), "Sluice");

export const switches = () => [
  h(
    "button.quiet",
    { type: "button", lang: language === "en" ? "zh-Hans" : "en", onclick: switchLanguage },
    t("otherLanguage"),
  ),
  theme() === "dark"
    ? iconButton("sun", t("lightTheme"), switchTheme)
    : iconButton("moon", t("darkTheme"), switchTheme),
];
