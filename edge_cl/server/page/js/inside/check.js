// How good a learner is now, by its own check: its weakest labels, what it confuses, and what to teach next.

import { bar, h } from "../dom.js";
import { icon } from "../icons.js";
import { address } from "../shell.js";
import { count, percent, quoted } from "../words.js";
import { headline } from "./progress.js";

const SHOWN = 5;

const part = (title, selector, lines) =>
  lines.length > 0 && h("div.stack.tight", h("h3.small", title), h(selector, lines.slice(0, SHOWN)));

export function report({ name, labels }, { accuracy, labels: recalls, confusions, suspects, advice, warning }) {
  function how() {
    if (labels.taught.length === 1) return "It has one label, so it tells the usual from the unusual.";
    if (accuracy === null) return "It cannot tell yet.";
    // Only a head that keeps its lessons can leave one out, and only that gives a label's recall.
    return weakest.length
      ? "It leaves out each lesson in turn, and asks itself about that one."
      : "It guesses each lesson before learning it. Recent guesses count most.";
  }

  const lessonsOf = (label, ...content) => h("a", { href: address("lessons", name, label) }, content);
  const weakest = Object.entries(recalls)
    .filter(([, recall]) => recall !== null)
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
    headline("How good it is now", accuracy === null ? "–" : `${percent(accuracy)} right`, how()),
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
