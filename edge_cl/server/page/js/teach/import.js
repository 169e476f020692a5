// Teaches dropped files. The server reads them, as it does for the command line: they are sent as they are, it says
// what it understood, and then it teaches them a second's worth at a time.
// An import that is stopped, by whatever, says how far it came and can go on from there.

import { PATIENCE, call } from "../api.js";
import { tell } from "../dialog.js";
import { clear, reporting, say } from "../dock.js";
import { bar, h, setBar, write } from "../dom.js";
import { Group } from "../groups.js";
import { describeLessons } from "../history.js";
import { count, requote } from "../words.js";
import { agree } from "./understood.js";
import { readable } from "./wav.js";

const figure = (amount) => amount.toLocaleString("en");

/** Each learner's unfinished import. It outlasts the view. */
const jobs = new WeakMap();

/** Fires "progress". */
class Job extends EventTarget {
  /** The files that could not be sent, as `{ origin, reason }`. */
  unsent = [];
  /** What the server has taught so far. */
  taught = null;
  group = new Group({ ofFiles: true });
  isRunning = false;
  /** Whether it is over: all is taught, or the user did not agree to it. */
  isOver = false;
  #sent = 0;
  #path = null;
  #target;
  #isAgreed = false;
  #stopping = false;

  constructor(learner, files, label) {
    super();
    Object.assign(this, { learner, files, options: { label, lines: true } });
    this.#target = learner.labels.find(label);
  }

  /** The one label of them all, if they have one. The label that they were dropped on may have been renamed since. */
  get label() {
    return this.options.label && (this.#target?.name ?? this.options.label);
  }

  get isUndone() {
    return this.learner.undone.has(this.group.name);
  }

  /** `[done, total]` of what it is doing. The total may be unknown. */
  get progress() {
    if (this.#sent < this.files.length) return [this.#sent, this.files.length];
    return this.taught ? [this.taught.lessons + this.taught.skips, this.taught.total] : [0, null];
  }

  get summary() {
    const [done, total] = this.progress;
    const share = `${figure(done)}${total ? ` of ${figure(Math.max(done, total))}` : ""}`;
    if (!this.#isAgreed && !this.isRunning) return "Stopped before anything was taught.";
    if (!this.#isAgreed) return total ? `Sending ${count(total, "file")}…` : "Reading the files…";
    if (this.isRunning) return done ? `Teaching: ${share}…` : "Teaching…";
    return this.taught ? `Stopped after ${share}.` : "Stopped at the start.";
  }

  stop() {
    this.#stopping = true;
  }

  async run() {
    if (this.isUndone) Object.assign(this, { taught: null, group: new Group({ ofFiles: true }) });
    this.isRunning = true;
    this.#stopping = false;
    try {
      while (!this.isOver && !this.#stopping) {
        this.dispatchEvent(new Event("progress"));
        await this.#next();
      }
    } catch (error) {
      if (error.status !== 404) throw error;
      this.isOver = true;
      throw new Error("The device no longer holds those files. What it was taught stays. Drop the rest again.");
    } finally {
      this.isRunning = false;
      this.dispatchEvent(new Event("progress"));
    }
  }

  /** Free what the device holds. If that fails, it does so by itself after a while. */
  release() {
    if (this.#path) call("DELETE", `${this.learner.path}/${this.#path}`).catch(() => {});
  }

  async #next() {
    if (!this.#path) this.#path = `imports/${(await this.learner.ask("imports")).id}`;
    else if (this.#sent < this.files.length) await this.#send(this.files[this.#sent]).then(() => this.#sent++);
    else if (!this.#isAgreed) await this.#agree();
    else await this.#teach();
  }

  async #send({ file, folders }) {
    const origin = [...folders, file.name].join("/");
    try {
      const body = this.learner.status.kind === "sound" ? await readable(file) : file;
      const name = body === file ? origin : `${origin}.wav`;
      await this.learner.ask(`${this.#path}/files`, body, { query: { name } });
    } catch (error) {
      if (!error.isAboutSample) throw error;
      this.unsent.push({ origin, reason: error.message });
    }
  }

  async #agree() {
    const preview = (options) => this.learner.ask(`${this.#path}/preview`, options, { patience: PATIENCE.SLOW });
    const isAnySent = this.unsent.length < this.files.length;
    const options = isAnySent && (await agree(this.learner, preview, this.options, () => this.#stopping));
    if (options) [this.options, this.#isAgreed] = [options, true];
    else this.isOver = !this.#stopping;
  }

  async #teach() {
    const body = { ...this.options, label: this.label, group: this.group.name };
    this.taught = await this.learner.ask(`${this.#path}/teach`, body, { patience: PATIENCE.SLOW });
    this.learner.isOtherLanguage ||= Boolean(this.taught.advice);
    this.isOver = this.taught.done;
  }
}

/** Returns an `element` that shows progress, and `teach(found, label)`. With no label, the files say theirs. */
export function importer(learner, signal) {
  const meter = bar();
  const text = h("p.small");
  const button = (title, action) => h("button.button.compact", { onclick: reporting(action) }, title);
  const stop = button("Stop", () => jobs.get(learner).stop());
  const goOn = button("Go on", () => run(jobs.get(learner)));
  const leave = button("Leave the rest", () => finish(jobs.get(learner)));
  const element = h("div.card.stack.tight.import", h("div.row.apart", text, h("div.row", stop, goOn, leave)), meter);

  function draw() {
    const job = jobs.get(learner);
    element.hidden = !job;
    if (!job) return;
    const [done, total] = job.progress;
    stop.hidden = !job.isRunning;
    goOn.hidden = leave.hidden = job.isRunning;
    write(text, job.summary + (job.isUndone ? " Those were taken back." : ""));
    write(goOn, job.isUndone ? "Start again" : "Go on");
    meter.classList.toggle("endless", job.isRunning && !total);
    setBar(meter, total && !job.isUndone ? Math.min(1, done / total) : 0);
  }

  async function teach(found, label) {
    const files = await found;
    if (!files.length || signal.aborted) return;
    if (jobs.has(learner)) throw new Error("Other files are not all taught yet. Finish with those first.");
    clear();
    const job = new Job(learner, files, label);
    jobs.set(learner, job);
    job.addEventListener("progress", draw, { signal });
    const running = run(job);
    element.scrollIntoView({ block: "nearest" });
    await running;
  }

  async function run(job) {
    try {
      await job.run();
    } finally {
      if (job.isOver) await finish(job);
    }
    if (!job.isOver && signal.aborted) say(`${job.summary} You can go on with those files in Teach.`);
  }

  async function finish(job) {
    const { lessons = 0, labels = {}, skipped = [], skips = 0 } = job.taught ?? {};
    jobs.delete(learner);
    job.release();
    draw();
    await learner.refresh();
    if (job.isUndone) return;
    const names = Object.keys(labels).map((name) => (name === job.options.label ? job.label : name));
    say(lessons ? `Taught ${describeLessons(learner, names, lessons)}.` : "Nothing was taught.");
    const lines = [...job.unsent, ...skipped].map(({ origin, reason }) => `${origin}: ${requote(reason)}`);
    if (skips > skipped.length) lines.push(`And ${figure(skips - skipped.length)} more.`);
    if (lines.length) tell(`${count(job.unsent.length + skips, "item")} could not be taught`, lines);
  }

  const stopAny = () => jobs.get(learner)?.stop();
  signal.addEventListener("abort", stopAny);
  learner.addEventListener("undo", stopAny, { signal });
  learner.addEventListener("status", draw, { signal });
  jobs.get(learner)?.addEventListener("progress", draw, { signal });
  addEventListener("beforeunload", (event) => jobs.get(learner)?.isRunning && event.preventDefault(), { signal });
  draw();
  return { element, teach };
}
