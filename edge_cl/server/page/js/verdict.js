// What the learner makes of a sample, said plainly, with one tap to put it right.

import { ask } from "./dialog.js";
import { singly } from "./dock.js";
import { bar, fill, h, redraw, select, write } from "./dom.js";
import { pebble, setMood } from "./icons.js";
import { Gauge, rangeWords, readingTitle } from "./reading.js";
import { percent, quoted, requote } from "./words.js";

const CHOICES = 6;
const LEADERS = 3;
export const KNOCKED = "The camera has moved. It follows the scene, and needs no new lessons.";
const BLOCKED = "It does not see its scene. Check the lens, or if you turned the camera, teach it the new view.";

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
      `button.button.compact${name === null && !labels.only ? "" : ".tinted"}`,
      {
        type: "button",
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
    others.length > 0 && h("button.button.compact", { type: "button", onclick: another }, "Another…"),
    labels.taught.length > 0 && button(null, "None of these", "It is none of these"),
  ].filter(Boolean);
}

/** The scores of an answer, if they mean something. They add up to 100% even if the sample is like none of the labels. */
export const scoresOf = (answer) => (answer && [null, "ambiguous"].includes(answer.doubt) ? answer.scores : {});

/** What a label is called where it is an answer. */
export function answerTitle(labels, label) {
  if (labels.only) return label === null ? "Unusual" : "Usual";
  return label ?? "Not sure";
}

function explain(labels, { label, best, doubt, rejected, runner_up: second, confidence }) {
  if (labels.only) return `${label === null ? "Unlike" : "Like"} what it knows as ${quoted(labels.only.name)}.`;
  if (rejected) return "It is like what you taught as none of these.";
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
  #gauge = new Gauge();
  #choices = h("div.row.corrections", { role: "group", "aria-label": "Correct it" });
  #leaders = h("ul.tallies.leaders", { "aria-label": "The likeliest labels" });
  #offered;

  /** `correct` gets a label's name, or null for none of them. */
  constructor(learner, correct) {
    this.learner = learner;
    this.labels = learner.labels;
    this.correct = singly(this.#choices, correct);
    this.element = h("div.answer", this.#said, this.#gauge.element, this.#leaders, this.#choices);
  }

  /** Say that there is no answer, and why. */
  wait(title, note) {
    this.#say(this.learner.status.lessons ? "waiting" : "asleep", "none", title, note);
    this.#offered = null;
    this.#choices.replaceChildren();
    this.#lead({});
    this.#gauge.show(null);
  }

  /**
   * Show one of the server's answers. A watch gives what it has `settled` on, as `{ title, colour, label }` or as a
   * reading, with a `note` on that and the reading's `unit`.
   */
  answer(answer, { settled, note, unit } = {}) {
    if (answer.doubt === "blocked") return this.wait("Blocked", BLOCKED);
    if (this.learner.isOfNumbers) return this.#read(answer, settled, unit);
    if (answer.best === null || answer.doubt === "missing") return this.wait("No answer", requote(answer.reason));
    const { labels } = this;
    const { label } = settled ?? answer;
    const agrees = label === answer.label;
    const why = agrees && (label === null || !note) && explain(labels, answer);
    const isNone = agrees && answer.rejected && !labels.only;
    const title = isNone ? "None of these" : (settled?.title ?? answerTitle(labels, label));
    this.#say(label === null ? "unsure" : "sure", settled?.colour ?? labels.colour(label), title, why || note || "");
    this.#offer(answer.scores, label);
    this.#lead(agrees ? scoresOf(answer) : {});
  }

  #read(answer, settled, unit) {
    const { status } = this.learner;
    const reading = settled ?? answer;
    if (reading.value === null || (!settled && answer.doubt)) {
      const guess = `Its best guess is ${readingTitle(answer, unit)}, but this is unlike what it was taught.`;
      this.#say("unsure", "none", "Not sure", answer.doubt === "unfamiliar" ? guess : (requote(answer.reason) ?? ""));
      return this.#gauge.show(null);
    }
    const hasRange = reading.high > reading.low;
    const range = hasRange ? `Very likely between ${rangeWords(reading, status.period)}.` : "";
    this.#say("sure", 0, readingTitle(reading, unit), range);
    this.#gauge.show(hasRange && reading, status);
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
