// What the learner makes of a sample, said plainly, with one tap to put it right.

import { ask } from "./dialog.js";
import { bar, fill, h, redraw, write } from "./dom.js";
import { pebble, setMood } from "./icons.js";
import { percent, quoted } from "./words.js";

const CHOICES = 5;
const LEADERS = 3;

/** The likeliest few labels, in their usual order so that none moves under a finger. */
function likeliest(labels, scores) {
  const known = new Map(Object.entries(scores));
  const score = (label) => known.get(label.name) ?? 0;
  const best = new Set(labels.named.sort((a, b) => score(b) - score(a)).slice(0, CHOICES));
  return labels.named.filter((label) => best.has(label));
}

/** Buttons that say which label a sample has: the likeliest few, and a list of any others. */
export function labelChoices(labels, scores, choose) {
  const best = likeliest(labels, scores);
  const others = labels.named.filter((label) => !best.includes(label));
  const button = (label) => {
    const attributes = {
      "data-colour": label.colour,
      "data-key": label.name,
      "aria-label": `It is ${quoted(label.name)}`,
    };
    return h("button.button.tinted.compact", { ...attributes, onclick: () => choose(label) }, h("bdi", label.name));
  };
  const another = () =>
    ask({
      title: "Which label is it?",
      text: "It learns this as soon as you say.",
      label: "Label",
      field: h(
        "select.field",
        others.map(({ name }) => h("option", { value: name }, name)),
      ),
      confirm: "Teach",
      action: (name) => choose(labels.find(name)),
    });
  const more = others.length ? [h("button.button.compact", { onclick: another }, "Another…")] : [];
  return [...best.map(button), ...more];
}

export class Verdict {
  #face = pebble("asleep");
  #title = h("p.verdict-title", { role: "status", dir: "auto" });
  #note = h("p.small.soft");
  #said = h("div.verdict", this.#face, h("div", this.#title, this.#note));
  #choices = h("div.row.corrections", { role: "group", "aria-label": "Correct it" });
  #leaders = h("ul.tallies.leaders", { "aria-label": "The likeliest labels" });
  #offered;

  constructor(labels, correct) {
    this.labels = labels;
    this.correct = correct;
    this.element = h("div.answer", this.#said, this.#leaders, this.#choices);
  }

  /** Say that there is no answer, and why. */
  wait(title, note) {
    this.#say(this.labels.taught.length ? "waiting" : "asleep", "none", title, note);
    this.#offered = null;
    this.#choices.replaceChildren();
    this.#lead({});
  }

  /** `label` is null for a sample that is unlike anything taught. */
  answer(label, note, scores) {
    if (label === null) this.#say("unsure", "none", "Not sure", note);
    else this.#say("sure", this.labels.colour(label), label, note);
    this.#offer(scores, label);
    this.#lead(label === null ? {} : scores);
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
    fill(this.#leaders, all.length > CHOICES && all.slice(0, LEADERS).map(line));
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
    for (const button of this.#choices.children) button.classList.toggle("said", button.dataset.key === said);
  }
}
