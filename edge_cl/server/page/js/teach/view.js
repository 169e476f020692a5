// The Teach view: an input and its live answer on one side, and the labels to teach on the other.

import { get } from "../api.js";
import { Burst, describeLessons } from "../bursts.js";
import { reporting, say } from "../dock.js";
import { h, write } from "../dom.js";
import { acceptDrops, choose } from "../files.js";
import { icon } from "../icons.js";
import { repeat, sleep } from "../pace.js";
import { LabelRows } from "../rows.js";
import { NEW, alarmBanner, attend, pick, picker } from "../shell.js";
import { Verdict } from "../verdict.js";
import { Camera } from "./camera.js";
import { hint } from "./hint.js";
import { importer } from "./import.js";
import { Microphone } from "./microphone.js";
import { Typing } from "./typing.js";
import { welcome } from "./welcome.js";

const INPUTS = { picture: Camera, sound: Microphone, text: Typing };
// A stuck finger teaches no more than this, and never more than can be undone.
const LONGEST_BURST = 100;

export async function open(name, signal) {
  const learners = await get("/v1/learners");
  const teachable = learners.filter(({ kind, task }) => task === "classify" && kind in INPUTS);
  const entry = pick(teachable, name);
  const links = picker("teach", teachable, entry?.name ?? NEW, "New");
  if (!entry) return [links, welcome(learners, signal)];
  const learner = await attend(entry.name, signal);
  return [
    links,
    h("h1.unseen", `Teach ${learner.name}`),
    alarmBanner(learner, signal),
    new Studio(learner, signal).element,
  ];
}

class Studio {
  /** The latest question: its `shot`, the learner's `revision` at the time, and the `answer` or `problem`. */
  #asked = {};
  #presses = 0;
  #hint = h("p");

  constructor(learner, signal) {
    const input = new INPUTS[learner.status.kind](signal);
    const files = importer(learner, input, signal);
    const teachFolders = reporting((found) => files.teach(found));
    Object.assign(this, { learner, input, signal });
    this.verdict = new Verdict(
      learner.labels,
      reporting((label) => this.#correct(label)),
    );
    this.rows = new LabelRows(
      learner,
      {
        teach: (label, isHeld) => this.#teach(label, isHeld),
        action: () => (input.isOn ? "Hold to teach" : "Teach"),
        files: { accept: input.words.accept, teach: files.teach },
        onEdit: () => this.#draw(),
      },
      signal,
    );
    const folder = h(
      "button.button.quiet",
      { onclick: () => teachFolders(choose({ webkitdirectory: true })) },
      icon("folder"),
      "Teach a folder",
    );
    this.element = h(
      "div.columns.studio",
      h("section.card.stage", { "aria-label": "Try it" }, input.element, this.verdict.element),
      h(
        "section.stack.lessons",
        { "aria-label": "Teach it" },
        h("div.hint", icon("hint"), this.#hint),
        files.element,
        this.rows.element,
        h("div.row", this.rows.addButton, folder),
        h("p.small.soft.drop-note", "Or drop files on a label. Dropped folders become labels."),
      ),
    );
    acceptDrops(this.element, teachFolders);
    learner.follow(() => this.#draw(), signal);
    input.begin();
    repeat(() => this.#ask(), { interval: input.interval, signal, onError: (error) => this.#fail({}, error) });
  }

  /** Ask about what the input has now, unless neither it nor the learner has changed. */
  async #ask() {
    if (this.#presses) return;
    const question = { shot: await this.input.current(), revision: this.learner.revision };
    if (question.shot !== this.#asked.shot || question.revision !== this.#asked.revision) {
      try {
        const worthAsking = question.shot && this.learner.labels.taught.length;
        this.#asked = { ...question, answer: worthAsking ? await this.learner.predict(question.shot.sample) : null };
      } catch (error) {
        if (!error.isAboutSample) throw error;
        this.#fail(question, error);
      }
    }
    this.#draw();
  }

  #fail(question, error) {
    this.#asked = { ...question, problem: error.message };
    this.#draw();
  }

  #draw() {
    const { labels, status } = this.learner;
    const { problem } = this.#asked;
    const answer = this.#asked.answer?.best == null ? null : this.#asked.answer;
    if (problem) this.verdict.wait("No answer", problem);
    else if (!labels.taught.length) this.verdict.wait("Nothing learned yet", "Its answer will show here.");
    else if (!answer) this.verdict.wait("Ready", this.input.idle);
    else this.verdict.answer(answer.label, explain(answer, labels), answer.scores);
    // The scores of a stranger still add up to one, and would look like an answer.
    this.rows.show(answer?.label == null ? {} : answer.scores);
    write(this.#hint, hint(status.kind, labels, answer));
  }

  /** Teach for as long as the button is held. */
  #teach(label, isHeld) {
    const { input } = this;
    const most = Math.max(1, Math.min(LONGEST_BURST, this.learner.status.undo_depth));
    return this.#burst(label, async function* () {
      for (let taken = 0; taken < most; taken++) {
        const pause = sleep(input.interval);
        const shot = await input.fresh(isHeld);
        if (!shot) return;
        yield shot;
        if (!input.isOn || !(await pause.then(isHeld))) return;
      }
    });
  }

  /** Teach the very sample that was answered, whatever the input has by now. */
  #correct(label) {
    const { shot } = this.#asked;
    return this.#burst(label, () => [shot]);
  }

  async #burst(label, shots) {
    const burst = new Burst();
    const before = label.lessons;
    const taught = [];
    this.#presses++;
    try {
      for await (const shot of shots()) {
        const { id } = await this.learner.learn(shot.sample, label.name, burst.nextId());
        taught.push(label.name);
        this.rows.taught(label, before + taught.length, id, shot.thumbnail?.());
      }
    } finally {
      this.#presses--;
      await this.learner.refresh();
    }
    if (this.signal.aborted) return;
    say(taught.length ? `Taught ${describeLessons(taught)}.` : `Nothing was taught. ${this.input.idle}`);
    this.learner.labels.save();
    this.input.afterLesson?.();
  }
}

function explain(answer, labels) {
  if (answer.label === null) return "This is unlike anything that it was taught.";
  if (labels.taught.length === 1) return "The only label that it knows so far.";
  return answer.confidence > 0.9
    ? "It is very sure."
    : answer.confidence > 0.65
      ? "It is fairly sure."
      : "Its best guess.";
}
