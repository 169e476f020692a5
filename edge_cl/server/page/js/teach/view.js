// The Teach view: an input and its live answer on one side, and the labels to teach on the other.

import { alarmBanner } from "../alarm.js";
import { get } from "../api.js";
import { reporting, say } from "../dock.js";
import { h } from "../dom.js";
import { acceptDrops, choose } from "../files.js";
import { Group } from "../groups.js";
import { describeLessons } from "../history.js";
import { heatSwitch } from "../heat.js";
import { hintLine } from "../hint.js";
import { icon } from "../icons.js";
import { repeat, sleep } from "../pace.js";
import { LabelRows } from "../rows.js";
import { address, among, attend, message } from "../shell.js";
import { Verdict } from "../verdict.js";
import { Camera } from "./camera.js";
import { importer } from "./import.js";
import { Microphone } from "./microphone.js";
import { Motion } from "./motion.js";
import { Typing } from "./typing.js";
import { welcome } from "./welcome.js";

const INPUTS = { picture: Camera, sound: Microphone, text: Typing, motion: Motion };
// A stuck finger teaches no more than this, and never more than can be undone.
const LONGEST_PRESS = 100;

export async function open(name, signal) {
  const [learners, { watches }] = await Promise.all([get("/v1/learners"), get("/v1/watches")]);
  const teachable = learners.filter(({ kind, task }) => task === "classify" && kind in INPUTS);

  async function show({ name }) {
    const learner = await attend(name, signal);
    const watch = watches.some((each) => each.name === name) && address("watch", name);
    if (learner.status.regions?.length) return taughtByRegion(watch);
    return [h("h1.unseen", `Teach ${name}`), alarmBanner(learner, signal), new Studio(learner, watch, signal).element];
  }

  return among("teach", teachable, name, {
    noun: "learner",
    newTitle: "New",
    show,
    empty: () => welcome(learners, signal),
  });
}

function taughtByRegion(watch) {
  return message(
    "waiting",
    "It is taught region by region",
    h("p.lead", "This learner reads several regions of one camera's picture, so it is taught where that is watched."),
    h("a.button.primary", { href: watch || address("watch") }, "Open Watch"),
  );
}

class Studio {
  /** The latest question: its `shot`, the learner's `revision` at the time, and the `answer` or `problem`. */
  #asked = {};
  #presses = 0;
  #heat = heatSwitch(() => this.#draw());

  /** `watch` is the address of the learner's watch, if it has one. */
  constructor(learner, watch, signal) {
    const input = new INPUTS[learner.status.kind](signal);
    const files = importer(learner, input, signal);
    const teachFolders = reporting((found) => files.teach(found));
    Object.assign(this, { learner, input, signal });
    this.hint = hintLine(learner, signal, () => this.#presses);
    this.verdict = new Verdict(learner.labels, (name) => this.#correct(name));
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
      h("section.card.stage", { "aria-label": "Try it" }, input.element, this.verdict.element, this.#heat.element),
      h(
        "section.stack.lessons",
        { "aria-label": "Teach it" },
        this.hint.element,
        files.element,
        this.rows.element,
        h("div.row", this.rows.addButton, folder),
        h("p.small.soft.drop-note", "Or drop files on a label. Dropped folders become labels."),
      ),
    );
    acceptDrops(this.element, teachFolders);
    learner.follow(() => this.#draw(), signal);
    input.begin(watch);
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
    const answer = labels.taught.length ? this.#asked.answer : null;
    if (problem) this.verdict.wait("No answer", problem);
    else if (!labels.taught.length) this.verdict.wait("Nothing learned yet", "Its answer will show here.");
    else if (!answer) this.verdict.wait("Ready", this.input.idle);
    else this.verdict.answer(answer);
    this.rows.show(answer?.scores);
    this.input.showWhere?.(this.#heat.offer(answer?.where, labels) && answer.where, status.crop);
    this.hint.draw();
  }

  /** Teach for as long as the button is held. */
  #teach(label, isHeld) {
    const { input } = this;
    const most = input.perPress ?? Math.max(1, Math.min(LONGEST_PRESS, this.learner.status.undo_depth));
    return this.#press(label.name, async function* () {
      for (let taken = 0; taken < most; taken++) {
        const pause = sleep(input.interval);
        const shot = await input.fresh(isHeld);
        if (!shot) return;
        yield shot;
        if (!input.isOn || !(await pause.then(isHeld))) return;
      }
    });
  }

  /** A live input has moved on since its answer. A sentence or a file is still there, and is the one that is meant. */
  #correct(name) {
    const shot = this.input.isOn ? this.#asked.shot : this.input.current();
    return this.#press(name, () => (shot ? [shot] : []));
  }

  async #press(name, shots) {
    const group = new Group();
    const label = this.learner.labels.find(name);
    let [taught, last] = [0, null];
    this.#presses++;
    try {
      for await (last of shots()) {
        if (!(await this.learner.teach(last, name, group))) continue;
        taught++;
        await this.learner.refresh();
        if (label) this.rows.taught(label, last);
      }
    } finally {
      this.#presses--;
    }
    await this.learner.refresh();
    if (this.signal.aborted) return;
    if (!last) return say(`Nothing was taught. ${this.input.idle}`);
    say(taught ? `Taught ${describeLessons([name], taught)}.` : "It has had that lesson already.");
    this.input.afterLesson?.(last);
  }
}
