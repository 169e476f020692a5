// A watched number over time: a line, within the range in which the truth is likely to have lain.

import { h, svg } from "../dom.js";
import { decimalsFor } from "../reading.js";

/** `points` are `[time, value, low, high]`. Each holds until the next, and one with no value is a gap. */
export function seriesChart(points, from, to, { unit, period }) {
  const steps = points
    .map(([start, value, low, high], place) => ({
      start,
      end: points[place + 1]?.[0] ?? to,
      value,
      low: low ?? value,
      high: high ?? value,
    }))
    .filter(({ value }) => value !== null);
  if (!steps.length) return h("p.chart-empty.small.soft", "There is no reading in this time.");
  const values = steps.map(({ value }) => value);
  const bottom = period ? 0 : Math.min(...steps.map(({ low }) => low));
  const top = period ?? Math.max(...steps.map(({ high }) => high));
  const x = (time) => ((100 * (Math.max(from, time) - from)) / (to - from || 1)).toFixed(2);
  const y = (value) =>
    (top > bottom ? Math.min(100, Math.max(0, (100 * (top - value)) / (top - bottom))) : 50).toFixed(2);
  // On a round scale, going past the end is no fall.
  const follows = (step, last) =>
    last?.end === step.start && !(period && Math.abs(step.value - last.value) > period / 2);
  const line = steps.map(
    (step, place) => `${follows(step, steps[place - 1]) ? "L" : "M"}${x(step.start)} ${y(step.value)}H${x(step.end)}`,
  );
  const range = steps.map(({ start, end, low, high }) => `M${x(start)} ${y(high)}H${x(end)}V${y(low)}H${x(start)}z`);
  const format = decimalsFor({ low: 0, high: (top - bottom) / 5 });
  const summary = `Readings from ${format(Math.min(...values))} to ${format(Math.max(...values))} ${unit ?? ""}`;
  return h(
    "div.chart.series",
    { role: "img", "aria-label": summary.trim(), "data-colour": 0 },
    h(
      "div.chart-y",
      [top, (top + bottom) / 2, bottom].map((value) => h("span", format(value))),
    ),
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      svg("path.grid", { d: "M0 0h100M0 50h100M0 100h100" }),
      svg("path.area", { d: range.join("") }),
      svg("path.line", { d: line.join("") }),
    ),
  );
}
