// The Watch view: what a watched source sees and what its learner makes of it. Sources are set on the device itself.

import { alarmBanner } from "../alarm.js";
import { PATIENCE, get } from "../api.js";
import { say } from "../dock.js";
import { h, redraw, select, write } from "../dom.js";
import { heatSwitch } from "../heat.js";
import { hintLine } from "../hint.js";
import { describeLessons } from "../history.js";
import { oneAtATime, repeat, sleep } from "../pace.js";
import { LabelRows } from "../rows.js";
import { among, attend, message, reopen } from "../shell.js";
import { Verdict } from "../verdict.js";
import { NOUNS, when } from "../words.js";
import { LayoutTools } from "./layout.js";
import { Overlay } from "./overlay.js";
import { Past } from "./past.js";
import { Queue } from "./queue.js";
import { Screen } from "./screen.js";
import { connections, howToStart } from "./setup.js";

const pathOf = (name) => `/v1/watches/${encodeURIComponent(name)}`;

export async function open(name, signal) {
  const listing = await get("/v1/watches");
  async function show(state) {
    if (state.labels === null) return starting(state, signal);
    try {
      const learner = await attend(state.name, signal);
      const watch = new Watch(state, learner, connections(listing), signal);
      return [h("h1.unseen", `Watch ${state.name}`), alarmBanner(learner, signal), watch.element];
    } catch (error) {
      if (error.status === 404) return starting(state, signal);
      throw error;
    }
  }
  return among("watch", listing.watches, name, { noun: "watch", show, empty: () => howToStart(listing, signal) });
}

/** A watch has no learner until its model has been downloaded, nor for a moment after that was deleted. */
function starting({ name, problem }, signal) {
  const note = h("p.lead", { role: "status" }, problem);
  async function check() {
    await sleep(1000);
    const state = await get(pathOf(name), { signal });
    if (state.labels === null) write(note, state.problem ?? "");
    else reopen();
  }
  repeat(check, { interval: 0, signal, onError: (error) => write(note, error.message) });
  return message("asleep", "This watch is getting ready", note);
}

/** What is read of a frame, each `{ name, box, label, since, answer }`. The crop, or the whole frame, has no name. */
function partsOf({ crop, regions, label, since, answer }) {
  return [...(crop || !regions.length ? [{ name: null, box: crop, label, since, answer }] : []), ...regions];
}

class Watch {
  /** The name of the part in hand. */
  #region = null;
  #chooser = h("div.chooser");
  #chosenAmong;
  #notice = h("p.banner", { role: "status" });
  #heat = heatSwitch(() => this.#draw());

  constructor(state, learner, links, signal) {
    const { kind } = state;
    const path = pathOf(state.name);
    Object.assign(this, { state, learner, links, signal, path });
    this.screen = new Screen(path, kind, signal);
    this.overlay = new Overlay(learner.labels, (name) => this.#choose(name));
    this.tools = new LayoutTools(path, this.screen.frame, { draw: () => this.#draw(), fetch: this.#poll });
    this.verdict = new Verdict(learner.labels, (name) => this.#teach(name));
    this.hint = hintLine(learner, signal);
    this.queue = new Queue(path, kind, learner, signal);
    this.past = new Past(path, learner, signal);
    const action = () => `Teach this ${this.#region ? "region" : kind === "picture" ? "frame" : NOUNS[kind]}`;
    this.rows = new LabelRows(
      learner,
      { teach: ({ name }) => this.#teach(name), action, onEdit: () => this.#draw() },
      signal,
    );
    if (kind === "picture") this.screen.frame.append(this.overlay.element);
    this.element = [
      this.#notice,
      h(
        "div.columns.studio.watch",
        h(
          "section.card.stage",
          { "aria-label": "Now" },
          this.screen.element,
          kind === "picture" && this.tools.element,
          this.#chooser,
          this.verdict.element,
          this.#heat.element,
        ),
        h(
          "section.stack.lessons",
          { "aria-label": "Teach it" },
          this.hint.element,
          this.rows.element,
          h("div", this.rows.addButton),
          this.queue.element,
        ),
      ),
      h("div.columns", this.past.element, links.element),
    ];
    this.#draw();
    repeat(() => this.#poll(), { interval: 1000, signal, onError: (error) => this.#fail(error) });
  }

  #poll = oneAtATime(async () => {
    const { revision } = this.queue;
    const state = await get(this.path, { signal: this.signal, patience: PATIENCE.BRIEF }).catch((error) => {
      // Its source has been removed.
      if (error.status === 404) reopen();
      throw error;
    });
    await this.screen.follow(state);
    this.state = state;
    this.#draw();
    await this.queue.update(state, revision);
  });

  #fail(error) {
    this.state = { ...this.state, available: false, problem: error.message, mqtt: undefined };
    this.#draw();
  }

  #choose(region) {
    this.#region = region;
    this.#draw();
  }

  #draw() {
    const { state, screen, tools } = this;
    const { labels } = this.learner;
    const parts = partsOf(screen.state ?? { ...state, answer: null });
    const part = parts.find(({ name }) => name === this.#region) ?? parts[0];
    const answer = state.available && labels.taught.length ? part.answer : null;
    this.#region = part.name;

    screen.draw(state);
    tools.show(state);
    tools.element.hidden = !screen.isShowing;
    this.overlay.element.hidden = Boolean(tools.editor);
    this.overlay.show(state, part, this.#heat.offer(answer?.where, labels) && answer.where);
    this.#drawChooser(parts);
    this.#drawVerdict(part, answer);
    this.#drawNotice(state);
    this.rows.show(answer?.scores);
    this.past.focus(part.name);
    this.links.show(state.mqtt);
    this.hint.draw();
    this.queue.draw();
  }

  #drawVerdict({ label, since }, answer) {
    const heard = this.screen.state?.frame_time && `Heard at ${when(this.screen.state.frame_time)}`;
    if (!this.state.available) this.verdict.wait("Unavailable", "It keeps trying, and gives no label meanwhile.");
    else if (!this.learner.labels.taught.length)
      this.verdict.wait("Nothing learned yet", "Name a label, and press its button.");
    else if (!answer) this.verdict.wait("Ready", "Its answer will show here.");
    else if (this.state.kind === "sound") this.verdict.answer(answer, { note: heard });
    else this.verdict.answer(answer, { label, note: since && `Since ${when(since)}` });
  }

  #drawChooser(parts) {
    const options = parts.map(({ name }) => [name ?? "", name ?? "The crop"]);
    if (this.#chosenAmong !== (this.#chosenAmong = JSON.stringify(options))) {
      const onchange = ({ target }) => this.#choose(target.value || null);
      redraw(this.#chooser, select(options, { "aria-label": "Region", "data-key": "region", onchange }));
    }
    this.#chooser.hidden = parts.length < 2 || Boolean(this.tools.editor);
    const field = this.#chooser.firstChild;
    if (field.value !== (this.#region ?? "")) field.value = this.#region ?? "";
  }

  #drawNotice({ notice, mqtt }) {
    const outage =
      mqtt && !mqtt.connected && `MQTT is not connected, so Home Assistant is not told. ${mqtt.problem ?? ""}`;
    write(this.#notice, [outage, notice].filter(Boolean).join(" "));
    this.#notice.hidden = !this.#notice.textContent;
  }

  async #teach(name) {
    if (!this.screen.isShowing) return say("There is nothing to teach from yet.");
    const isNews = await this.learner.teach(this.screen.shot(this.#region), name);
    this.screen.release();
    say(isNews ? `Taught ${describeLessons([name])}.` : "It has had that lesson already.");
    await this.learner.refresh();
  }
}
