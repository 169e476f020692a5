// The Watch view: what a watched source sees and what its learner makes of it. Sources are set on the device itself.

import { call, get } from "../api.js";
import { reporting, say } from "../dock.js";
import { h, redraw, write } from "../dom.js";
import { icon } from "../icons.js";
import { oneAtATime, repeat } from "../pace.js";
import { LabelRows } from "../rows.js";
import { alarmBanner, attend, message, pick, picker, reopen } from "../shell.js";
import { Verdict } from "../verdict.js";
import { quoted, when } from "../words.js";
import { Crop } from "./crop.js";
import { Media } from "./media.js";
import { Queue } from "./queue.js";

const SOURCES = {
  picamera: "Pi camera",
  usb: "USB camera",
  url: "Network camera",
  stream: "Network camera",
  video: "Video file",
  recording: "Recording",
  folder: "Folder",
  microphone: "Microphone",
};

const pathOf = (name) => `/v1/watches/${encodeURIComponent(name)}`;

export async function open(name, signal) {
  const { watches } = await get("/v1/watches");
  const entry = pick(watches, name);
  if (!entry) return howToStart();
  const links = picker("watch", watches, entry.name);
  if (entry.labels === null) return [links, starting(entry, signal)];
  const learner = await attend(entry.name, signal);
  return [
    links,
    h("h1.unseen", `Watch ${entry.name}`),
    alarmBanner(learner, signal),
    new Watch(entry, learner, signal).element,
  ];
}

/** A new watch has no learner until its model has been downloaded. */
function starting({ name, problem }, signal) {
  const note = h("p.lead", { role: "status" }, problem);
  async function check() {
    const state = await get(pathOf(name), { signal });
    if (state.labels === null) write(note, state.problem ?? "");
    else reopen();
  }
  repeat(check, { interval: 2000, signal, onError: (error) => write(note, error.message) });
  return message("asleep", "This watch is getting ready", note);
}

function howToStart() {
  return message(
    "asleep",
    "Nothing is being watched",
    h(
      "p.lead",
      "It can keep an eye on a camera or an ear on a microphone with no browser open, and tell Home Assistant. For your privacy, that is set up on the device itself.",
    ),
    h("p", "Save this as ", h("code", "watch.toml"), ":"),
    h("pre", '[watch.garage]\nsource = "picamera"'),
    h("p", "Then start it with:"),
    h("pre", "edge-cl serve --watch watch.toml"),
  );
}

class Watch {
  #crop = new Crop();
  #cover = h("div.cover", { hidden: true }, h("p"));
  #badge = h("span.badge");
  #cropTools = h("div.row.crop-tools");
  /** The number of the frame that is shown. It is the one that gets taught. */
  #frame = null;

  constructor(state, learner, signal) {
    const { kind } = state;
    const teach = (label) => this.#teach(label);
    Object.assign(this, { state, learner, signal, path: pathOf(state.name) });
    this.media = new Media(kind, kind === "sound" ? "The last sound heard" : "The current frame");
    this.verdict = new Verdict(learner.labels, reporting(teach));
    this.queue = new Queue(this.path, kind, learner, signal);
    this.rows = new LabelRows(
      learner,
      { teach, action: () => (kind === "sound" ? "Teach this sound" : "Teach this frame"), onEdit: () => this.#draw() },
      signal,
    );
    this.frame = h("div.frame", this.media.element, kind === "picture" && this.#crop.element);
    this.element = h(
      "div.columns.studio.watch",
      h(
        "section.card.stage",
        { "aria-label": "Now" },
        h(`div.screen.${kind}`, this.frame, this.#cover, this.#badge),
        kind === "picture" && this.#cropTools,
        this.verdict.element,
      ),
      h(
        "section.stack.lessons",
        { "aria-label": "Teach it" },
        this.rows.element,
        h("div", this.rows.addButton),
        this.queue.element,
      ),
    );
    this.#editCrop(false);
    signal.addEventListener("abort", () => this.media.release());
    repeat(() => this.#poll(), {
      interval: 1000,
      signal,
      onError: (error) => this.#draw({ ...this.state, available: false, problem: error.message }),
    });
  }

  #poll = oneAtATime(async () => {
    const state = await get(this.path, { signal: this.signal });
    if (state.available && state.frame !== null && state.frame !== this.#frame && !this.media.isPlaying) {
      const headers = await this.media.load(`${this.path}/frame`, this.signal);
      this.#frame = Number(headers.get("X-Frame"));
    }
    this.#draw(state);
    await this.queue.update(state.unsure);
  });

  #draw(state = this.state) {
    const { available, problem, label, answer, since, source, kind, crop } = (this.state = state);
    // A restarted source may number its frames anew.
    if (!available) this.#frame = null;
    this.frame.hidden = this.#cropTools.hidden = this.#frame === null;
    this.#cover.hidden = !this.frame.hidden;
    write(
      this.#cover.firstChild,
      available ? (kind === "sound" ? "Listening. It is quiet." : "Waiting for a frame…") : (problem ?? "Connecting…"),
    );
    write(this.#badge, SOURCES[source] ?? source);
    this.#badge.dataset.colour = available ? 6 : "none";
    if (!this.#crop.editing) this.#crop.show(crop);

    if (!available) this.verdict.wait("Unavailable", "It keeps trying, and gives no label meanwhile.");
    else if (!this.learner.labels.taught.length)
      this.verdict.wait("Nothing learned yet", "Name a label, and press its button.");
    else if (answer?.best == null) this.verdict.wait("Ready", "Its answer will show here.");
    else if (kind === "sound") this.verdict.answer(answer.label, "The last sound that it heard.", answer.scores);
    else this.verdict.answer(label, since ? `Since ${when(since)}` : "", answer.scores);
    this.rows.show(available && answer?.label != null ? answer.scores : {});
    this.queue.draw();
  }

  async #teach(label) {
    if (this.#frame === null) return say("There is nothing to teach from yet.");
    await call("POST", `${this.path}/learn`, { body: { label: label.name, frame: this.#frame } });
    say(`Taught 1 lesson of ${quoted(label.name)}.`);
    await this.learner.refresh();
  }

  #editCrop(editing) {
    const button = (style, title, onclick, key) =>
      h(`button.button.compact.${style}`, { onclick: reporting(onclick), "data-key": key }, title);
    const save = async (crop) => {
      await call(crop ? "PUT" : "DELETE", `${this.path}/crop`, { body: crop ?? undefined });
      await this.#poll();
      this.#editCrop(false);
      say(this.learner.status.lessons ? "Saved. The view has changed, so teach each label again." : "Saved the crop.");
    };
    redraw(
      this.#cropTools,
      editing
        ? [
            h("p.small.soft", "Drag around the part that matters, or use the arrow keys and Shift."),
            button("primary", "Save the crop", () => save(this.#crop.value), "crop"),
            button("quiet", "Whole frame", () => save(null), "crop"),
            button("quiet", "Cancel", () => this.#editCrop(false), "crop"),
          ]
        : button("quiet", [icon("crop"), "Crop"], () => this.#editCrop(true), "crop"),
    );
    this.#cropTools.classList.toggle("editing", editing);
    this.#crop.editing = editing;
    this.#draw();
  }
}
