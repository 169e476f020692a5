// A line over the lessons so far. Only the line is stretched to fit; its labels are ordinary text.

import { h, svg } from "../dom.js";
import { count } from "../words.js";

/** The least of 1, 2, 4, 6, 8 and 10 times a power of ten that is at least `value`. */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 4, 6, 8, 10].find((step) => step * power >= value);
}

/** `points` are `[lessons, value]`. `top` is the least that the axis reaches. */
export function chart(points, { title, format, top, colour }) {
  if (points.length < 2) return h("p.chart-empty.small.soft", "The plot appears after a few more lessons.");
  const [first, last] = [points[0], points.at(-1)];
  const highest = roundUp(Math.max(top, ...points.map(([, value]) => value)));
  const x = (lessons) => (100 * (lessons - first[0])) / (last[0] - first[0] || 1);
  const line = points
    .map(([lessons, value]) => `${x(lessons).toFixed(2)} ${(100 - (100 * value) / highest).toFixed(2)}`)
    .join("L");
  const summary = `${title}: ${format(first[1])} after ${count(first[0], "lesson")}, and ${format(last[1])} after ${last[0]}.`;
  return h(
    "div.chart",
    { role: "img", "aria-label": summary, "data-colour": colour },
    h(
      "div.chart-y",
      [highest, highest / 2, 0].map((value) => h("span", format(value))),
    ),
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      svg("path.grid", { d: "M0 0h100M0 50h100M0 100h100" }),
      svg("path.area", { d: `M0 100L${line}V100z` }),
      svg("path.line", { d: `M${line}` }),
    ),
    h("div.chart-x", h("span", count(first[0], "lesson")), h("span", count(last[0], "lesson"))),
  );
}
