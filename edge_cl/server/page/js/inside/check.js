// How good a learner is now, by its own check: its weakest labels, what it confuses, and what to teach next.

import { address } from "../address.js";
import { bar, h } from "../dom.js";
import { icon } from "../icons.js";
import { count, number, percent, quoted } from "../words.js";
import { headline } from "./progress.js";

const SHOWN = 5;

const part = (title, selector, lines) =>
  lines.length > 0 && h("div.stack.tight", h("h3.small", title), h(selector, lines.slice(0, SHOWN)));

/** The figure, and how far it can be trusted. */
function figure({ labels, isOfNumbers }, check) {
  const [value, format] = isOfNumbers ? [check.error, (error) => number(error, 2)] : [check.accuracy, percent];
  const title = isOfNumbers ? "How far off it is" : "How good it is now";
  if (labels.taught.length === 1)
    return headline(title, "–", "It has one label, so it tells the usual from the unusual.");
  if (value == null) return headline(title, "–", "It has too few lessons to tell.");
  const range =
    check.high > check.low
      ? `With this many lessons, that may well be ${format(check.low)} to ${format(check.high)}. `
      : "";
  const how = "It is tested on each lesson as if it had not had that one.";
  return headline(title, isOfNumbers ? `${format(value)} on average` : `${format(value)} right`, range + how);
}

export function report(learner, check) {
  const { name, labels } = learner;
  const { labels: recalls, confusions, suspects, advice, warning } = check;
  const lessonsOf = (label, ...content) => h("a", { href: address("lessons", name, label) }, content);
  const weakest = Object.entries(recalls)
    .filter(([, recall]) => recall !== null && percent(recall) !== percent(1))
    .sort((a, b) => a[1] - b[1])
    .map(([label, recall]) =>
      h(
        "li.tally",
        { "data-colour": labels.colour(label) },
        h("bdi", lessonsOf(label, label)),
        bar(recall),
        h("span.small.soft", `${percent(recall)} right`),
      ),
    );
  const confused = confusions.map(({ label, taken_for: other, share }) =>
    h("li", h("p", `${percent(share)} of ${quoted(label)} is taken for ${quoted(other)}.`)),
  );
  const suspected = suspects.length > 0 && `Show the ${count(suspects.length, "lesson")} in doubt`;
  return [
    figure(learner, check),
    warning && h("div.hint.warning", icon("alarm"), h("p", warning)),
    part("Weakest labels", "ul.tallies", weakest),
    part("What it confuses", "ul.stack.tight.small", confused),
    part(
      "What to teach next",
      "ul.stack.tight.small",
      advice.map((line) => h("li", h("p", line))),
    ),
    suspected && h("p.small", lessonsOf(null, suspected)),
  ];
}
