// The Teach view: an input and its live answer on one side, and the labels to teach on the other.

import { address } from "../address.js";
import { alarmBanner } from "../alarm.js";
import { get } from "../api.js";
import { reporting, say } from "../dock.js";
import { h } from "../dom.js";
import { acceptDrops, choose } from "../files.js";
import { Group } from "../groups.js";
import { lessonNews } from "../history.js";
import { heatSwitch } from "../heat.js";
import { hintLine } from "../hint.js";
import { icon } from "../icons.js";
import { SECOND_THOUGHTS, repeat, sleep } from "../pace.js";
import { NumberPad } from "../pad.js";
import { LabelRows } from "../rows.js";
import { among, attend, message } from "../shell.js";
import { KNOCKED, Verdict } from "../verdict.js";
import { Camera } from "./camera.js";
import { importer } from "./import.js";
import { Microphone } from "./microphone.js";
import { Motion } from "./motion.js";
import { Scan } from "./scan.js";
import { Typing } from "./typing.js";
import { welcome } from "./welcome.js";

const INPUTS = { picture: Camera, sound: Microphone, text: Typing, motion: Motion };
// A stuck finger teaches no more than this.
const LONGEST_PRESS = 100;

export async function open(name, signal) {
  let learners;

  async function list() {
    learners = await get("/v1/learners");
    return learners.filter(({ kind, task }) => task !== "rank" && kind in INPUTS);
  }

  async function show({ name }) {
    const [learner, { watches }] = await Promise.all([attend(name, signal), get("/v1/watches")]);
    const watch = watches.some((each) => each.name === name) && address("watch", name);
    if (Object.keys(learner.status.regions).length && !learner.status.crop) return taughtByRegion(watch);
    return [h("h1.unseen", `Teach ${name}`), alarmBanner(learner, signal), new Studio(learner, watch, signal).element];
  }

  return among("teach", name, signal, {
    list,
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
  /** Until when a live input's corrected sample stays the one that is asked about. */
  #lingersUntil = 0;
  #heat = heatSwitch(() => this.#draw());

  /** `watch` is the address of the learner's watch, if it has one. */
  constructor(learner, watch, signal) {
    const files = importer(learner, signal);
    const teachFiles = reporting((found) => files.teach(found));
    const scan = new Scan(learner, signal);
    const input = new INPUTS[learner.status.kind]({
      learner,
      signal,
      teachFiles,
      scan: !learner.isOfNumbers && ((recording) => scan.open(recording)),
    });
    Object.assign(this, { learner, input, signal });
    this.hint = hintLine(learner, signal, () => this.#presses);
    this.verdict = new Verdict(learner, (name) => this.#correct(name));
    this.rows = new (learner.isOfNumbers ? NumberPad : LabelRows)(
      learner,
      {
        teach: (label, isHeld) => this.#teach(label, isHeld),
        action: () => (input.isOn && !learner.isOfNumbers ? "Hold to teach" : "Teach"),
        files: { accept: input.words.accept, teach: files.teach },
        onEdit: () => {
          this.#draw();
          scan.draw();
        },
      },
      signal,
    );
    const chooser = (drawing, title, attributes) =>
      h("button.button.quiet", { onclick: () => teachFiles(choose(attributes)) }, icon(drawing), title);
    const drops = learner.isOfNumbers
      ? "Or drop folders that are named after their numbers, or a table."
      : "Or drop files on a label. Dropped folders become labels.";
    this.element = [
      scan.element,
      h(
        "div.columns.studio",
        h("section.card.stage", { "aria-label": "Try it" }, input.element, this.verdict.element, this.#heat.element),
        h(
          "section.stack.lessons",
          { "aria-label": "Teach it" },
          this.hint.element,
          files.element,
          this.rows.element,
          h(
            "div.row",
            this.rows.addButton,
            chooser("folder", "Teach a folder", { webkitdirectory: true }),
            chooser("upload", "Table or ZIP", { multiple: true }),
          ),
          h("p.small.soft.drop-note", drops),
        ),
      ),
    ];
    acceptDrops(document.documentElement, teachFiles, signal);
    learner.follow(() => this.#draw(), signal);
    input.begin(watch);
    repeat(() => this.#ask(), { interval: input.interval, signal, onError: (error) => this.#fail({}, error) });
  }

  /** Ask about what the input has now, unless neither it nor the learner has changed. */
  async #ask() {
    if (this.#presses) return;
    const lingers = this.input.isOn && performance.now() < this.#lingersUntil;
    const question = { shot: lingers ? this.#asked.shot : await this.input.current(), revision: this.learner.revision };
    if (question.shot !== this.#asked.shot || question.revision !== this.#asked.revision) {
      try {
        const worthAsking = question.shot && this.learner.status.lessons;
        const answer = worthAsking ? await this.learner.predict(question.shot.sample) : null;
        // A correction that came meanwhile was about the sample before.
        if (lingers || !this.input.isOn || performance.now() >= this.#lingersUntil)
          this.#asked = { ...question, answer };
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
    const { labels, status, isOfNumbers } = this.learner;
    const { problem } = this.#asked;
    const isTaught = isOfNumbers ? status.lessons : labels.taught.length;
    const answer = isTaught ? this.#asked.answer : null;
    if (problem) this.verdict.wait("No answer", problem);
    else if (!isTaught) this.verdict.wait("Nothing learned yet", "Its answer will show here.");
    else if (!answer) this.verdict.wait("Ready", this.input.idle);
    else this.verdict.answer(answer, { note: answer.knock && KNOCKED });
    this.rows.show(answer);
    // It looks at the scene as it was taught, which is no longer where this picture has it.
    const where = !answer?.knock && answer?.doubt !== "blocked" && answer?.where;
    this.input.showWhere?.(this.#heat.offer(where, labels) && where, status.crop);
    this.hint.draw();
  }

  /** Teach for as long as the button is held. */
  #teach(label, isHeld) {
    const { input } = this;
    const most = input.perPress ?? LONGEST_PRESS;
    return this.#press(label, async function* () {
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
  async #correct(label) {
    const shot = this.input.isOn ? this.#asked.shot : this.input.current();
    this.#lingersUntil = Infinity;
    try {
      await this.#press(label, () => (shot ? [shot] : []));
    } finally {
      this.#lingersUntil = performance.now() + SECOND_THOUGHTS;
    }
  }

  async #press(label, shots) {
    const group = new Group();
    let [taught, last, outcome] = [0, null, null];
    this.#presses++;
    try {
      for await (last of shots()) {
        outcome = await this.learner.teach(last, label, group);
        if (outcome === "repeated") continue;
        taught++;
        await this.learner.refresh();
        this.rows.taught(label, last);
      }
    } finally {
      this.#presses--;
    }
    await this.learner.refresh();
    if (this.signal.aborted) return;
    if (!last) return say(`Nothing was taught. ${this.input.idle}`);
    say(lessonNews(this.learner, taught > 1 ? "taught" : outcome, label, taught));
    this.input.afterLesson?.(last);
  }
}
