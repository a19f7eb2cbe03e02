import { brief } from "../i18n/format.js";
import { t } from "../i18n/language.js";
import { linkTo } from "../route.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { card, code, empty, meter, twoLines } from "../ui/parts.js";
import { lookUp } from "./lookup.js";

/** @param {RefusedCaller} caller @param {number} most */
function row({ policy, limit, fields, nameable, count }, most) {
  const values = Object.values(fields);
  const name = values.length
    ? values.flatMap((value) => [" · ", code(value)]).slice(1)
    : t("everybody");
  const content = [
    twoLines(name, `${policy} · ${limit}`),
    h("div.amount", {}, brief(count), meter(count, most, "bad")),
  ];
  return h(
    "li",
    {
      key: JSON.stringify([policy, limit, fields]),
      title: `${values.join(" · ")}\n${policy} · ${limit}`,
    },
    nameable
      ? h(
          "a.row",
          { href: linkTo("callers"), onclick: () => lookUp(fields) },
          content,
          icon("next"),
        )
      : h("div.row.unnameable", {}, content),
  );
}

/**
 * Each is one click from its look-up.
 * @param {RefusedCaller[]} callers
 * @param {number} shown
 */
export function mostRefused(callers, shown) {
  const most = Math.max(...callers.map(({ count }) => count));
  return card(
    { title: t("mostRefused"), aside: h("small", {}, t("refusals")) },
    callers.length
      ? h(
          "ul.rows.refused-callers",
          {},
          callers.slice(0, shown).map((caller) => row(caller, most)),
        )
      : empty("good", t("nobodyRefused"), t("nobodyRefusedHelp")),
  );
}
