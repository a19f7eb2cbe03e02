// A policy's rates over time.

import { brief, clock } from "../i18n/format.js";
import { language, t } from "../i18n/language.js";
import { traffic } from "../status.js";
import { theme } from "../theme.js";
import { meanOf, outcomes } from "../traffic.js";
import { h } from "./dom.js";

/** @import { Sample } from "../traffic.js" */

const shortestMs = 60_000;
const labelPixels = 64;
/** How many samples a figure or a small line is the mean of, so that it can be read. */
const steadyOver = 5;

/**
 * The chart begins with a minute, and widens as samples come.
 * @param {Sample[]} samples
 */
function span(samples) {
  const max = samples.at(-1)?.time ?? 0;
  return { min: Math.min(samples[0]?.time ?? 0, max - shortestMs), max };
}

/**
 * Round times, and none so near an end that its label would push the plot aside.
 * @param {{ min: number, max: number, chart: { width: number }, ticks: object[] }} axis
 */
function placeTimes(axis) {
  const labelMs = ((axis.max - axis.min) * labelPixels) / axis.chart.width;
  const step = [10_000, 30_000, 60_000].find((ms) => ms >= 1.5 * labelMs) ?? 120_000;
  const first = Math.ceil((axis.min + labelMs / 2) / step) * step;
  axis.ticks = [];
  for (let value = first; value <= axis.max - labelMs / 2; value += step)
    axis.ticks.push({ value });
}

/** @param {Sample[]} samples @param {CSSStyleDeclaration} style */
function options(samples, style) {
  const ticks = {
    color: style.getPropertyValue("--muted"),
    font: { family: style.fontFamily, size: 11 },
  };
  return {
    animation: false,
    maintainAspectRatio: false,
    layout: { autoPadding: false },
    interaction: { mode: "index", intersect: false },
    elements: {
      point: { radius: 0, hoverRadius: 3 },
      line: { borderWidth: 1.75, cubicInterpolationMode: "monotone" },
    },
    scales: {
      x: {
        type: "linear",
        ...span(samples),
        grid: { display: false, drawBorder: false },
        ticks: { ...ticks, maxRotation: 0, callback: clock },
        afterBuildTicks: placeTimes,
      },
      y: {
        min: 0,
        suggestedMax: 1,
        grid: { color: style.getPropertyValue("--line"), drawBorder: false, drawTicks: false },
        ticks: { ...ticks, padding: 8, maxTicksLimit: 4, callback: brief },
      },
    },
    plugins: {
      legend: { display: false },
      tooltip: {
        boxPadding: 4,
        callbacks: {
          title: (/** @type {{ parsed: { x: number } }[]} */ [point]) => clock(point.parsed.x),
          label: (/** @type {{ datasetIndex: number, parsed: { y: number } }} */ point) =>
            `${t(outcomes[point.datasetIndex])}  ${brief(point.parsed.y)}${t("perSecond")}`,
        },
      },
    },
  };
}

/** @param {Sample[]} samples @param {CSSStyleDeclaration} style */
const datasets = (samples, style) =>
  outcomes.map((outcome, index) => {
    const color = style.getPropertyValue(`--${outcome}`);
    return {
      data: samples.map((sample) => ({ x: sample.time, y: sample[outcome] })),
      hidden: outcome !== "admitted" && samples.every((sample) => sample[outcome] === 0),
      borderColor: color,
      backgroundColor: `${color}1f`,
      borderDash: outcome === "would_refuse" ? [4, 3] : [],
      fill: outcome !== "would_refuse",
      order: -index,
    };
  });

/**
 * What each canvas shows, since most redraws bring no new sample.
 * @type {WeakMap<Element, string>}
 */
const shown = new WeakMap();

/** @param {HTMLCanvasElement} canvas @param {Sample[]} samples */
function plot(canvas, samples) {
  const state = `${samples.at(-1)?.time} ${theme()} ${language}`;
  if (shown.get(canvas) === state) return;
  shown.set(canvas, state);
  const style = getComputedStyle(canvas);
  const chart =
    Chart.getChart(canvas) ?? new Chart(canvas, { type: "line", options: options(samples, style) });
  chart.options = options(samples, style);
  chart.data.datasets = datasets(samples, style);
  chart.update("none");
}

export function dropUnusedCharts() {
  for (const chart of Object.values(Chart.instances)) {
    if (!chart.canvas.isConnected) chart.destroy();
  }
}

/** @param {string} policy */
export function chart(policy) {
  const samples = traffic.of(policy);
  const draw = (/** @type {HTMLCanvasElement} */ canvas) => plot(canvas, samples);
  return h(
    "div.chart",
    {},
    samples.length > 1
      ? h("canvas", {
          key: policy,
          role: "img",
          "aria-label": t("chartOf", { name: policy || t("allTraffic") }),
          draw,
        })
      : h("p", {}, t("measuring")),
  );
}

/**
 * The chart's legend, with the present rates.
 * @param {Pick<PolicyFigures, "name" | "limits">} policy
 */
export function rates({ name, limits }) {
  const now = meanOf(traffic.of(name).slice(-steadyOver));
  const hasDryRun = limits.some((limit) => limit.dry_run);
  return h(
    "dl.rates",
    {},
    outcomes.map(
      (outcome) =>
        (outcome !== "would_refuse" || hasDryRun) &&
        h(
          "div",
          { class: outcome },
          h("dt", {}, t(outcome)),
          h(
            "dd",
            {},
            traffic.of(name).length ? brief(now[outcome]) : "–",
            h("small", {}, t("perSecond")),
          ),
        ),
    ),
  );
}

/**
 * A chart small and cheap enough for each row of a table.
 * @param {string} policy
 */
export function sparkline(policy) {
  const samples = traffic
    .of(policy)
    .map(({ time }, index, all) => ({
      time,
      ...meanOf(all.slice(Math.max(0, index + 1 - steadyOver), index + 1)),
    }));
  const { min, max } = span(samples);
  const top = Math.max(1, ...samples.flatMap((sample) => [sample.admitted, sample.refused]));
  /** @param {(typeof outcomes)[number]} outcome */
  const points = (outcome) =>
    samples.map(
      (sample) =>
        `${(100 * (sample.time - min)) / (max - min)} ${100 - (100 * sample[outcome]) / top}`,
    );
  return h(
    "svg.sparkline",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
    outcomes
      .filter((outcome) => samples.some((sample) => sample[outcome] > 0))
      .map((outcome) => h("path", { class: outcome, d: `M${points(outcome).join("L")}` })),
  );
}
