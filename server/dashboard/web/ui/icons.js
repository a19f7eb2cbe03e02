import { h } from "./dom.js";

/** @param {number} x @param {number} y @param {number} r */
const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

/** Strokes on a grid of 20 by 20. */
const paths = {
  overview: "M3 3h6v8H3zM12 3h5v4h-5zM12 10h5v7h-5zM3 14h6v3H3z",
  policies: "M10 2.5l6.5 2.5v5c0 3.5-2.7 6.2-6.5 7.5C6.2 16.2 3.5 13.5 3.5 10V5z",
  callers: `${circle(10, 6.5, 3.5)}M3.5 17.5c.7-3 3.2-4.5 6.5-4.5s5.8 1.5 6.5 4.5`,
  locks: "M4 9h12v8.5H4zM6.5 9V6a3.5 3.5 0 0 1 7 0v3M10 12.5V14",
  rules: "M6.5 6l-4 4 4 4M13.5 6l4 4-4 4M11.2 4L8.8 16",
  health: "M2 10.5h3.5L8 4l4 12 2.5-5.5H18",
  search: `${circle(9, 9, 5.5)}M13 13l4 4`,
  good: `${circle(10, 10, 7.5)}M7 10.2l2.2 2.2 4-4.5`,
  warn: "M10 3l8 13.5H2zM10 8.5v3M10 14v.1",
  bad: `${circle(10, 10, 7.5)}M10 6.5v4M10 13.4v.1`,
  plain: `${circle(10, 10, 7.5)}M10 9.5v4M10 6.6v.1`,
  ban: `${circle(10, 10, 7.5)}M4.7 4.7l10.6 10.6`,
  next: "M8 5l5 5-5 5",
  back: "M12 5l-5 5 5 5",
  add: "M10 4v12M4 10h12",
  close: "M5 5l10 10M15 5L5 15",
  leave: "M8 3.5H3.5v13H8M8 10h9M13.5 6.5L17 10l-3.5 3.5",
  moon: "M17 11.5A7.2 7.2 0 1 1 8.5 3a5.8 5.8 0 0 0 8.5 8.5z",
  sun: `${circle(10, 10, 3.2)}M10 2v1.5M10 16.5V18M2 10h1.5M16.5 10H18M4.3 4.3l1.1 1.1M14.6 14.6l1.1 1.1M4.3 15.7l1.1-1.1M14.6 5.4l1.1-1.1`,
};

/** @typedef {keyof typeof paths} IconName */

/** @param {IconName} name */
export const icon = (name) =>
  h("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": "true" }, h("path", { d: paths[name] }));
