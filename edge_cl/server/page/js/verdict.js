// What the learner makes of a sample, said plainly, with one tap to put it right.

import { ask } from "./dialog.js";
import { singly } from "./dock.js";
import { bar, fill, h, redraw, select, write } from "./dom.js";
import { pebble, setMood } from "./icons.js";
import { percent, quoted } from "./words.js";

const CHOICES = 6;
const LEADERS = 3;
const UNUSUAL = 5;

/** The likeliest few labels, in their usual order so that none moves under a finger. */
function likeliest(labels, scores) {
  const known = new Map(Object.entries(scores));
  const score = (label) => known.get(label.name) ?? 0;
  const best = new Set(labels.named.sort((a, b) => score(b) - score(a)).slice(0, CHOICES));
  return labels.named.filter((label) => best.has(label));
}

/** Buttons that say which label a sample has. `choose` gets its name, or null for none of them. */
export function labelChoices(labels, scores, choose) {
  const button = (name, title, spoken) =>
    h(
      `button.button.compact${name === null ? "" : ".tinted"}`,
      {
        "data-colour": labels.colour(name),
        "data-key": `is ${name ?? ""}`,
        "aria-label": spoken,
        onclick: () => choose(name),
      },
      h("bdi", title),
    );
  if (labels.only) return [button(labels.only.name, "Usual", "It is usual"), button(null, "Unusual", "It is unusual")];

  const best = likeliest(labels, scores);
  const others = labels.named.filter((label) => !best.includes(label));
  const another = () =>
    ask({
      title: "Which label is it?",
      text: "It learns this as soon as you say.",
      label: "Label",
      field: select(others.map(({ name }) => [name, name])),
      confirm: "Teach",
      action: choose,
    });
  return [
    ...best.map(({ name }) => button(name, name, `It is ${quoted(name)}`)),
    others.length > 0 && h("button.button.compact", { onclick: another }, "Another…"),
    labels.taught.length > 0 && button(null, "None of these", "It is none of these"),
  ].filter(Boolean);
}

/** What a label is called where it is an answer. */
export function answerTitle(labels, label) {
  if (labels.only) return label === null ? "Unusual" : "Usual";
  return label ?? "Not sure";
}

export const answerColour = (labels, label) => (label === null && labels.only ? UNUSUAL : labels.colour(label));

function explain(labels, { label, best, doubt, runner_up: second, confidence }) {
  if (labels.only) return `${label === null ? "Unlike" : "Like"} what it knows as ${quoted(labels.only.name)}.`;
  if (label === null) {
    const why =
      doubt === "ambiguous" && second !== null
        ? `it could be ${quoted(second)} too`
        : "this is unlike what it was taught";
    return `Its best guess is ${quoted(best)}, but ${why}.`;
  }
  if (labels.taught.length === 1) return "The only label that it knows so far.";
  return confidence > 0.9 ? "It is very sure." : "It is fairly sure.";
}

export class Verdict {
  #face = pebble("asleep");
  #title = h("p.verdict-title", { role: "status", dir: "auto" });
  #note = h("p.small.soft");
  #said = h("div.verdict", this.#face, h("div", this.#title, this.#note));
  #choices = h("div.row.corrections", { role: "group", "aria-label": "Correct it" });
  #leaders = h("ul.tallies.leaders", { "aria-label": "The likeliest labels" });
  #offered;

  /** `correct` gets a label's name, or null for none of them. */
  constructor(labels, correct) {
    this.labels = labels;
    this.correct = singly(this.#choices, correct);
    this.element = h("div.answer", this.#said, this.#leaders, this.#choices);
  }

  /** Say that there is no answer, and why. */
  wait(title, note) {
    this.#say(this.labels.taught.length ? "waiting" : "asleep", "none", title, note);
    this.#offered = null;
    this.#choices.replaceChildren();
    this.#lead({});
  }

  /** Show one of the server's answers. A watch gives its own settled `label`, and a `note` on that. */
  answer(answer, { label = answer.label, note } = {}) {
    if (answer.best === null) return this.wait("No answer", answer.reason);
    const why = label === answer.label && (label === null || !note) && explain(this.labels, answer);
    const colour = answerColour(this.labels, label);
    this.#say(label === null ? "unsure" : "sure", colour, answerTitle(this.labels, label), why || note || "");
    this.#offer(answer.scores, label);
    this.#lead(answer.scores);
  }

  /** Of many labels, the bars that matter may be far down the list, so they show here too. */
  #lead(scores) {
    const all = Object.entries(scores).sort((a, b) => b[1] - a[1]);
    const line = ([name, score]) =>
      h(
        "li.tally",
        { "data-colour": this.labels.colour(name) },
        h("bdi", name),
        bar(score),
        h("span.small.soft", percent(score)),
      );
    fill(this.#leaders, all.length >= CHOICES && all.slice(0, LEADERS).map(line));
  }

  #say(mood, colour, title, note) {
    setMood(this.#face, mood);
    this.#said.dataset.colour = colour;
    write(this.#title, title);
    write(this.#note, note);
  }

  #offer(scores, said) {
    const offered = JSON.stringify([this.labels.named.length, likeliest(this.labels, scores).map(({ name }) => name)]);
    if (offered !== this.#offered)
      redraw(this.#choices, h("span.small.soft"), labelChoices(this.labels, scores, this.correct));
    this.#offered = offered;
    write(this.#choices.firstChild, said === null ? "Tell it:" : "Correct it:");
    for (const button of this.#choices.children) {
      button.classList.toggle("said", said !== null && button.dataset.key === `is ${said}`);
    }
  }
}
