// Numbers, durations and dates in the user's language.

import { language, t } from "./language.js";

/** @param {number} count */
export const whole = (count) => count.toLocaleString(language);

/**
 * Such as 0.5, 127 and 12.3K.
 * @param {number} value
 */
export const brief = (value) =>
  value.toLocaleString(language, {
    notation: value < 10_000 ? "standard" : "compact",
    maximumFractionDigits: value < 1 ? 2 : value < 100 || value >= 10_000 ? 1 : 0,
  });

const units = /** @type {const} */ ([
  ["days", 86_400_000],
  ["hours", 3_600_000],
  ["minutes", 60_000],
  ["seconds", 1000],
]);

/**
 * In its largest unit and the next, as in "29m 58s".
 * @param {number} ms
 */
export function duration(ms) {
  const first = units.findIndex(([, size]) => ms >= size);
  if (first < 0) return t("milliseconds", { n: ms });
  return units
    .slice(first, first + 2)
    .map(([unit, size], index) => ({
      unit,
      n: Math.floor((index ? ms % units[first][1] : ms) / size),
    }))
    .filter(({ n }) => n > 0)
    .map(({ unit, n }) => t(unit, { n }))
    .join(" ");
}

/** @param {number} time */
export const clock = (time) => new Date(time).toLocaleTimeString(language, { hourCycle: "h23" });

/** @param {number} time */
export const date = (time) =>
  new Date(time).toLocaleString(language, {
    dateStyle: "medium",
    timeStyle: "medium",
    hourCycle: "h23",
  });
