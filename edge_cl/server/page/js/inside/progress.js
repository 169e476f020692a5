// How well a learner is doing, and what it is forgetting.

import { bar, h } from "../dom.js";
import { count, number, percent, quoted } from "../words.js";
import { chart } from "./chart.js";

const FASTEST = 5;
// Slower than this, forgetting is nothing that anyone will live to see.
const LONGEST_HALF_LIFE = 1e6;

/** The lessons after which half is gone, if each erases the share `rate`. */
const halfLife = (rate) => Math.max(1, Math.log(0.5) / Math.log1p(-rate));
const isFading = (rate) => rate > 0 && halfLife(rate) < LONGEST_HALF_LIFE;
const inLessons = (rate) => count(Number(Math.round(halfLife(rate)).toPrecision(2)), "lesson");
const series = (status, field) =>
  status.curve.filter((point) => point[field] !== null).map((point) => [point.lessons, point[field]]);

export function headline(title, figure, note) {
  return h("div", h("h2", title), h("p.figure", figure), h("p.small.soft", note));
}

/** How its guesses went while it learned. Beside a `check` that is only the way there, and under a warning misleads. */
export function accuracy(status, check) {
  const [title, curve] =
    status.task === "regress"
      ? [
          "How far off it was on each lesson before learning it",
          chart(series(status, "error"), { title: "Mean error", format: number, top: Number.EPSILON, colour: 0 }),
        ]
      : [
          "How often it guessed a lesson before learning it",
          chart(series(status, "accuracy"), { title: "Running accuracy", format: percent, top: 1, colour: 0 }),
        ];
  if (check) return !check.warning && status.curve.length > 1 && h("div", h("h3.small", title), curve);
  return [
    headline(
      "How often it is right",
      status.accuracy === null ? "–" : percent(status.accuracy),
      "It guesses each lesson before learning it. Recent guesses count most.",
    ),
    curve,
  ];
}

export function forgetting(status, labels) {
  const { rate } = status.forgetting;
  const rates = series(status, "forgetting");
  const share = (value) => `${number(100 * value, 2)}%`;
  const note = isFading(rate)
    ? `At this pace, half of what it holds fades in ${inLessons(rate)}.`
    : "It forgets when lessons contradict it, never just because time passes.";
  const fading = Object.entries(status.forgetting.labels)
    .filter(([, each]) => isFading(each))
    .sort((a, b) => b[1] - a[1]);
  const title = (name) => (status.task === "rank" ? quoted(name.toLowerCase() === "true") : name);
  const row = ([name, each]) =>
    h(
      "li.tally",
      { "data-colour": labels.colour(name) },
      h("bdi", title(name)),
      bar(each / fading[0][1]),
      h("span.small.soft", `half in ${inLessons(each)}`),
    );
  return [
    headline("How fast it forgets", isFading(rate) ? `${share(rate)} a lesson` : "Hardly at all", note),
    rates.some(([, each]) => isFading(each)) &&
      chart(rates, { title: "Share forgotten a lesson", format: share, top: 1e-4, colour: 2 }),
    fading.length > 0 &&
      h("div.stack.tight", h("h3.small", "What is fading fastest"), h("ul.tallies", fading.slice(0, FASTEST).map(row))),
  ];
}
