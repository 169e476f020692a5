// Teaches dropped files, one at a time. Bad ones are listed, and the rest are taught.
// An import that is stopped, by whatever, says how far it came and can go on from there.

import { tell } from "../dialog.js";
import { reporting, say } from "../dock.js";
import { bar, h, setBar, write } from "../dom.js";
import { Group } from "../groups.js";
import { describeLessons } from "../history.js";
import { count } from "../words.js";
import { labelsOf } from "./folders.js";

const LISTED = 20;

/** Each learner's unfinished import. It outlasts the view. */
const jobs = new WeakMap();

/** Fires "progress". */
class Job extends EventTarget {
  /** Each is `{ shot, label }`. The first `done` have been taught or skipped. */
  lessons = [];
  skipped = [];
  done = 0;
  taught = [];
  group = new Group();
  isRunning = false;
  #stopping = false;

  get summary() {
    const total = this.lessons.length.toLocaleString("en");
    if (this.isRunning) return `Teaching ${Math.min(this.done + 1, this.lessons.length)} of ${total}…`;
    return `Stopped after ${this.done} of ${total}.`;
  }

  stop() {
    this.#stopping = true;
  }

  async run(learner) {
    if (learner.undone.has(this.group.name)) Object.assign(this, { done: 0, taught: [], group: new Group() });
    this.isRunning = true;
    this.#stopping = false;
    try {
      for (; this.done < this.lessons.length && !this.#stopping; this.done++) {
        this.dispatchEvent(new Event("progress"));
        await this.#teach(learner, this.lessons[this.done]);
      }
    } finally {
      this.isRunning = false;
      this.dispatchEvent(new Event("progress"));
    }
  }

  async #teach(learner, lesson) {
    if (lesson.isBad) return;
    try {
      await learner.teach(lesson.shot, lesson.label, this.group);
      this.taught.push(lesson.label);
    } catch (error) {
      if (!error.isAboutSample) throw error;
      lesson.isBad = true;
      this.skipped.push(`${lesson.shot.origin}: ${error.message}`);
    }
  }
}

/** Returns an `element` that shows progress, and `teach(found, label)`. With no label, folders are the labels. */
export function importer(learner, input, signal) {
  const meter = bar();
  const text = h("p.small");
  const button = (title, action) => h("button.button.compact", { onclick: reporting(action) }, title);
  const stop = button("Stop", () => jobs.get(learner).stop());
  const goOn = button("Go on", () => run(jobs.get(learner)));
  const leave = button("Leave the rest", () => finish(jobs.get(learner)));
  const element = h("div.card.stack.tight.import", h("div.row.apart", text, h("div.row", stop, goOn, leave)), meter);
  let isReading = false;

  function draw() {
    const job = jobs.get(learner);
    element.hidden = !job && !isReading;
    stop.hidden = !job?.isRunning;
    goOn.hidden = leave.hidden = !job || job.isRunning;
    const isUndone = learner.undone.has(job?.group.name);
    write(text, job ? job.summary + (isUndone ? " Those were taken back." : "") : "Reading the files…");
    write(goOn, isUndone ? "Start again" : "Go on");
    setBar(meter, job && !isUndone ? job.done / job.lessons.length : 0);
  }

  async function teach(found, target) {
    const files = await found;
    if (!files.length) return;
    if (!element.hidden) throw new Error("Other files are not all taught yet. Finish with those first.");
    const labels = await labelsOf(files, target, learner.labels);
    if (!labels) return;
    isReading = true;
    draw();
    element.scrollIntoView({ block: "nearest" });
    const job = await read(files, labels);
    isReading = false;
    jobs.set(learner, job);
    job.addEventListener("progress", draw, { signal });
    if (!signal.aborted) await run(job);
  }

  async function read(files, labels) {
    const job = new Job();
    for (const [index, { file, folders }] of files.entries()) {
      const [origin, label] = [[...folders, file.name].join("/"), labels[index]];
      try {
        if (!label) throw new Error("It is in no label's folder.");
        for (const sample of await input.samplesIn(file)) job.lessons.push({ shot: { sample, origin }, label });
      } catch (error) {
        job.skipped.push(`${origin}: ${error.message}`);
      }
    }
    return job;
  }

  async function run(job) {
    await job.run(learner);
    if (job.done === job.lessons.length) await finish(job);
    else if (signal.aborted) say(`${job.summary} You can go on with those files in Teach.`);
  }

  async function finish({ taught, skipped, group }) {
    jobs.delete(learner);
    draw();
    await learner.refresh();
    if (learner.undone.has(group.name)) return;
    say(taught.length ? `Taught ${describeLessons(taught)}.` : "Nothing was taught.");
    const more = skipped.length > LISTED ? [`And ${skipped.length - LISTED} more.`] : [];
    if (skipped.length)
      tell(`${count(skipped.length, "item")} could not be taught`, [...skipped.slice(0, LISTED), ...more]);
  }

  const stopAny = () => jobs.get(learner)?.stop();
  signal.addEventListener("abort", stopAny);
  learner.addEventListener("undo", stopAny, { signal });
  learner.addEventListener("undone", draw, { signal });
  jobs.get(learner)?.addEventListener("progress", draw, { signal });
  addEventListener("beforeunload", (event) => jobs.get(learner)?.isRunning && event.preventDefault(), { signal });
  draw();
  return { element, teach };
}
