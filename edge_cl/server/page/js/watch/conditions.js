// How a watch, one of its regions or a span of its history stands, in a word and a colour.

import { UNUSUAL } from "../labels.js";
import { readingTitle } from "../reading.js";

const TITLES = {
  unusual: "Unusual",
  number: "A reading",
  unsure: "Not sure",
  quiet: "Quiet",
  unavailable: "Unavailable",
  off: "Not watched",
};

/** Returns `{ title, colour, state }`. `unit` is that of a number. */
export function conditionOf(part, { unit }, labels) {
  const { state, label, blocked, value } = part;
  if (blocked) return { state: "unavailable", title: "Blocked", colour: "none" };
  if (state === "label")
    return {
      state,
      title: label === labels.only?.name ? "Usual" : label,
      colour: labels.colour(label),
    };
  if (state === "number") return { state, title: value == null ? TITLES.number : readingTitle(part, unit), colour: 0 };
  return { state, title: TITLES[state], colour: state === "unusual" ? UNUSUAL : "none" };
}
