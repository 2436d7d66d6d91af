// The on-time charts. Plots are stretched to their box, so their labels are HTML.

import { h, show, svg } from "./dom.js";
import { count, local, percent, terms } from "./format.js";

/** @import { Point, Report, Share } from "./types.js" */

/** The percentage of mail that should meet its type's target. */
export const goal = 95;

/** @param {number} width @param {...import("./dom.js").Child} shapes on a canvas that is 100 high */
const plot = (width, ...shapes) => svg("svg", { viewBox: `0 0 ${width} 100`, preserveAspectRatio: "none", "aria-hidden": "true" }, ...shapes);

/** @param {number} width @param {number} y @param {string} kind */
const rule = (width, y, kind) => svg("path", { class: kind, d: `M0 ${y}H${width}` });

/**
 * A line of shares with the goal dashed. A step with no mail leaves a gap.
 * @param {(Share | undefined)[]} shares
 */
export function shareLine(shares) {
  const values = shares.map((share) => share?.percent ?? null);
  const floor = Math.min(90, ...values.map((value) => Math.floor((value ?? 100) / 10) * 10));
  /** @param {number} value */
  const y = (value) => ((100 - value) / (100 - floor)) * 100;
  const line = values.map((value, i) => (value === null ? "" : `${(values[i - 1] ?? null) === null ? "M" : "L"}${i + 0.5} ${y(value)}h0`));
  const dots = values.map((value, i) => {
    const alone = (values[i - 1] ?? values[i + 1] ?? null) === null;
    return value !== null && (alone || value < goal) && svg("path", { class: `dot ${value < goal ? "warn" : ""}`, d: `M${i + 0.5} ${y(value)}h0` });
  });
  return { floor, drawing: plot(values.length, rule(values.length, y(goal), "goal"), svg("path", { class: "line", d: line.join("") }), dots) };
}

/** @type {[kind: string, label: string, size: (point: Point) => number][]} */
const layers = [
  ["on-time", "On time", (point) => point.on_target.numerator],
  ["missed", "Late, failed or still open", (point) => point.on_target.denominator - point.on_target.numerator],
  ["untargeted", "No target, or not expected", (point) => point.enqueued - point.on_target.denominator],
];

/** @param {Point[]} series */
function volumeBars(series) {
  const most = Math.max(2, ...series.map((point) => point.enqueued));
  const unit = Math.max(2, 10 ** Math.floor(Math.log10(most)) / 2);
  const top = Math.ceil(most / unit) * unit;
  const bars = series.flatMap((point, i) => {
    let y = 100;
    return layers.map(([kind, , size]) => {
      const height = (size(point) / top) * 100;
      return height > 0 && svg("rect", { class: kind, x: i + 0.15, width: 0.7, y: (y -= height), height });
    });
  });
  return { top, drawing: plot(series.length, [0, 50, 100].map((y) => rule(series.length, y, "grid")), bars) };
}

/** @param {string} kind @param {string[]} labels from top to bottom @param {SVGElement} drawing */
const panel = (kind, labels, drawing) =>
  h("div", { class: `panel ${kind}` }, h("div", { class: "scale", "aria-hidden": "true" }, labels.map((label) => h("span", {}, label))), drawing);

/**
 * Every step has a slot, so that a label stands under its own bar. A day that has many bars is named under its noon.
 * @param {Point[]} series @param {number} step in seconds @param {string} [zone]
 */
function timeAxis(series, step, zone) {
  const precision = series.length * step > 2 * 86400 ? "day" : "clock";
  const byNoon = precision === "day" && step < 86400;
  const stride = Math.ceil(series.length / 5);
  let labels = 0;
  return h("div", { class: `ticks ${byNoon ? "dense" : ""}`, "aria-hidden": "true" }, series.map(({ at }, i) => {
    const labelled = byNoon ? new Date(at).getHours() === 12 : i % stride === Math.floor(stride / 2);
    return h("span", { class: labelled && labels++ % 2 === 1 && "minor" }, labelled && local(at, precision, zone));
  }));
}

/**
 * The share on time above the mail enqueued. The pointer, a tap or the arrow keys pick a step to read out.
 * @param {Report} report
 * @param {boolean} byAcceptance plots the share accepted in time, for mail whose delivery is not observed
 */
export function onTimeChart(report, byAcceptance) {
  const step = report.step_seconds;
  const series = byAcceptance ? report.series.map((point) => ({ ...point, on_target: point.accepted_in_time })) : report.series;
  const met = byAcceptance ? "Accepted in time" : "On time";
  const line = shareLine(series.map((point) => point.on_target));
  const bars = volumeBars(series);
  const cursors = [line, bars].map(({ drawing }) => drawing.appendChild(svg("rect", { class: "cursor", width: 0, height: 100 })));
  const zone = step < 86400 ? undefined : "UTC"; // a report's days are UTC days
  const legend = [...layers.map(([kind, label]) => h("span", { class: `key ${kind}` }, kind === "on-time" ? met : label)), h("span", { class: "key goal" }, `${goal}% goal`)];
  const readout = h("figcaption", { class: "quiet small", "aria-live": "polite" }, legend);

  let picked = series.length;
  /** @param {number} index */
  function pick(index) {
    picked = Math.max(0, Math.min(series.length - 1, index));
    const { at, enqueued, on_target: share } = series[picked];
    for (const cursor of cursors) [cursor.x.baseVal.value, cursor.width.baseVal.value] = [picked, 1];
    show(readout, h("strong", {}, zone ? `${local(at, "day", zone)}, ${zone}` : local(at, "minute")), h("span", {}, `${count(enqueued)} enqueued`),
      share.denominator > 0 && h("span", {}, `${percent(share)} ${met.toLowerCase()} (${terms(share)})`));
  }
  /** @param {PointerEvent} event */
  function point(event) {
    const box = bars.drawing.getBoundingClientRect();
    pick(Math.floor(((event.clientX - box.left) / box.width) * series.length));
    figure.classList.toggle("pointed", event.pointerType !== "touch");
  }
  function release() {
    for (const cursor of cursors) cursor.width.baseVal.value = 0;
    figure.classList.remove("pointed");
    show(readout, legend);
  }

  /** @type {HTMLElement} */
  const figure = h("figure", {
    class: "chart", tabindex: 0, "aria-label": `Email ${met.toLowerCase()} and enqueued, over time. The left and right arrows read out each step.`,
    pointerdown: point,
    pointermove: point,
    pointerleave: (/** @type {PointerEvent} */ event) => event.pointerType === "touch" || release(), // a finger leaves as it lifts
    blur: release,
    keydown(/** @type {KeyboardEvent} */ event) {
      if (event.key === "ArrowLeft" || event.key === "ArrowRight") pick(picked + (event.key === "ArrowLeft" ? -1 : 1));
    },
  },
  panel("share", ["100%", `${line.floor}%`], line.drawing),
  panel("volume", [count(bars.top), "0"], bars.drawing),
  timeAxis(series, step, zone),
  readout);
  return figure;
}
