// A number that a learner reads, with the range in which the truth is likely to lie.

import { h, write } from "./dom.js";
import { number } from "./words.js";

/** Returns a function that writes numbers with as many decimals as a range from `low` to `high` deserves. */
export function decimalsFor({ low, high }) {
  if (!(high > low)) return (value) => number(value, 4);
  const digits = Math.min(8, Math.max(0, -Math.floor(Math.log10((high - low) / 2.5))));
  const format = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  // Adding 0 turns -0 into 0.
  return (value) => (Number(value.toFixed(digits)) + 0).toLocaleString("en", format);
}

/** "4.6 bar". A reading is `{ value, low, high }`. */
export const readingTitle = (reading, unit) => [decimalsFor(reading)(reading.value), unit].filter(Boolean).join(" ");

/** "4.2 and 5.0". On a round scale the range may pass its end, and come in at the other. */
export function rangeWords(reading, period) {
  const wrap = (value) => (period ? ((value % period) + period) % period : value);
  return [reading.low, reading.high].map(wrap).map(decimalsFor(reading)).join(" and ");
}

/** The ends of a scale that holds what was taught, with some room beyond, and a `step` that suits it. */
export function scaleOf({ period, span }) {
  const [least, greatest] = period ? [0, period] : (span ?? [0, 0]);
  const width = greatest - least || Math.abs(greatest) || 10;
  const step = Number(`1e${Math.floor(Math.log10(width / 20))}`);
  if (period) return { min: 0, max: period, step };
  const room = greatest > least ? width / 5 : width;
  const round = (value, way) => Number((way(value / (10 * step)) * 10 * step).toPrecision(12));
  const min = round(least - room, Math.floor);
  return { min: least >= 0 ? Math.max(0, min) : min, max: round(greatest + room, Math.ceil), step };
}

/** A reading and its range, drawn on the learner's scale. The same is always said in words beside it. */
export class Gauge {
  #ranges = [-1, 0, 1].map(() => h("span.gauge-range"));
  #needle = h("span.gauge-needle");
  #ends = [h("span"), h("span")];
  element = h(
    "div.gauge.small.soft",
    { "aria-hidden": "true", hidden: true },
    this.#ends[0],
    h("div.gauge-track", h("div", this.#ranges), this.#needle),
    this.#ends[1],
  );

  show(reading, status) {
    this.element.hidden = !reading;
    if (!reading) return;
    const { min, max } = scaleOf(status);
    const share = (value) => (100 * (value - min)) / (max - min);
    [min, max].forEach((end, place) => write(this.#ends[place], number(end, 6)));
    this.#needle.style.left = `${Math.min(100, Math.max(0, share(reading.value)))}%`;
    // A round scale shows the range once more on either side, so that it wraps.
    this.#ranges.forEach((range, place) => {
      const shift = (place - 1) * (status.period ?? 0);
      range.style.left = `${share(reading.low + shift)}%`;
      range.style.right = `${100 - share(reading.high + shift)}%`;
    });
  }
}
