// The Watch view: what a watched source sees and what its learner makes of it.

import { reopen } from "../address.js";
import { alarmBanner } from "../alarm.js";
import { PATIENCE, device, get } from "../api.js";
import { say } from "../dock.js";
import { h, write } from "../dom.js";
import { heatSwitch } from "../heat.js";
import { hintLine } from "../hint.js";
import { lessonNews } from "../history.js";
import { oneAtATime, repeat, sleep } from "../pace.js";
import { NumberPad } from "../pad.js";
import { LabelRows } from "../rows.js";
import { among, attend, message } from "../shell.js";
import { KNOCKED, Verdict } from "../verdict.js";
import { NOUNS, requote, when } from "../words.js";
import { chooser } from "./cameras.js";
import { conditionOf } from "./conditions.js";
import { LayoutTools } from "./layout.js";
import { Overlay } from "./overlay.js";
import { PartList } from "./parts.js";
import { Past } from "./past.js";
import { Queue } from "./queue.js";
import { Screen } from "./screen.js";
import { connections, howToStart } from "./setup.js";

const pathOf = (name) => `/v1/watches/${encodeURIComponent(name)}`;

export async function open(name, signal) {
  let listing;
  const list = async () => (listing = await get("/v1/watches")).watches;
  async function show(state) {
    if (state.labels === null) return starting(state, signal);
    try {
      const learner = await attend(state.name, signal);
      const watch = new Watch(state, learner, connections(state.name, listing), signal);
      return [h("h1.unseen", `Watch ${state.name}`), alarmBanner(learner, signal), watch.element];
    } catch (error) {
      if (error.status === 404) return starting(state, signal);
      throw error;
    }
  }
  return among("watch", name, signal, {
    list,
    noun: "watch",
    newTitle: device.home_assistant && "Camera",
    show,
    empty: () => (device.home_assistant ? chooser(signal) : howToStart(listing, signal)),
  });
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

/** What is read of a frame: its regions, and before them its crop or the whole of it, which has no id and no name. */
function partsOf(state) {
  const { crop, regions } = state;
  return [...(crop || !regions.length ? [{ ...state, id: null, name: null, box: crop }] : []), ...regions];
}

class Watch {
  /** The part in hand. */
  #part = { id: null };
  #partName = h("h2.part-name");
  #notice = h("p.banner", { role: "status" });
  #heat = heatSwitch(() => this.#draw());

  constructor(state, learner, links, signal) {
    const { kind, unit } = state;
    const path = pathOf(state.name);
    const draw = () => this.#draw();
    const choose = (id) => this.#choose(id);
    Object.assign(this, { state, learner, links, signal, path });
    this.screen = new Screen(path, kind, signal);
    this.overlay = new Overlay(choose);
    this.parts = new PartList((id) => {
      choose(id);
      this.screen.zoom.reveal(this.overlay.element.querySelector(".chosen, .crop"));
    });
    if (kind === "picture") this.screen.frame.append(this.overlay.element);
    this.tools = new LayoutTools(path, learner, this.screen, { draw, fetch: this.#poll }, signal);
    this.verdict = new Verdict(learner, (label) => this.#teach(label));
    this.hint = hintLine(learner, signal);
    this.queue = new Queue(path, kind, learner, signal);
    const chooseNamed = (name) => choose(this.state.regions.find((region) => region.name === name)?.id ?? null);
    this.past = new Past(path, learner, { watch: () => this.state, choose: chooseNamed }, signal);
    const action = () => `Teach this ${this.#part.id ? "region" : kind === "picture" ? "frame" : NOUNS[kind]}`;
    const teach = (label) => this.#teach(label);
    this.rows = new (learner.isOfNumbers ? NumberPad : LabelRows)(
      learner,
      { teach, action, unit, onEdit: draw },
      signal,
    );
    this.element = [
      this.#notice,
      h(
        "div.columns.studio.watch",
        h(
          "section.card.stage",
          { "aria-label": "Now" },
          this.screen.element,
          kind === "picture" && this.tools.element,
          this.#partName,
          this.verdict.element,
          this.#heat.element,
          this.parts.element,
        ),
        h(
          "section.stack.lessons",
          { "aria-label": "Teach it" },
          this.hint.element,
          this.rows.element,
          this.rows.addButton && h("div", this.rows.addButton),
          this.queue.element,
        ),
      ),
      h("div.columns.below", this.past.element, links.element),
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
    // A watch that has learned nothing takes the kind of its first sample.
    if (state.kind !== this.state.kind) return reopen();
    await this.screen.follow(state);
    this.state = state;
    this.#draw();
    await this.queue.update(state, revision);
  });

  #fail(error) {
    this.state = {
      ...this.state,
      available: false,
      blocked: false,
      retry_at: null,
      problem: error.message,
      mqtt: undefined,
    };
    this.#draw();
  }

  #choose(id) {
    this.#part = { id };
    this.#draw();
  }

  get #isTaught() {
    const { isOfNumbers, status, labels } = this.learner;
    return (isOfNumbers ? status.lessons : labels.taught.length) > 0;
  }

  #draw() {
    const { state, screen, tools } = this;
    const { labels } = this.learner;
    const hasAnswers = (state.available || state.blocked) && this.#isTaught;
    const parts = partsOf(screen.state ?? { ...state, answer: null }).map((part) => ({
      ...part,
      condition: hasAnswers ? conditionOf(part, state, labels) : null,
    }));
    const part = (this.#part = parts.find(({ id }) => id === this.#part.id) ?? parts[0]);
    const answer = hasAnswers && !part.blocked ? part.answer : null;

    screen.draw(state);
    tools.show(state);
    tools.element.hidden = !screen.isShowing;
    this.overlay.element.hidden = Boolean(tools.editor);
    this.overlay.show(parts, part, this.#heat.offer(answer?.where, labels) && answer.where);
    this.parts.element.hidden = parts.length < 2;
    this.parts.show(parts, part);
    write(this.#partName, part.name ?? (parts.length > 1 ? "The crop" : ""));
    this.#drawVerdict(part, answer);
    this.#drawNotice(state);
    // Bars that favour a label must not stand beside a watch that has not settled on it.
    this.rows.show(state.kind === "sound" || answer?.label === part.label ? answer : null);
    this.past.focus(part.name);
    this.links.show(state.mqtt);
    this.hint.draw();
    this.queue.draw();
  }

  #drawVerdict(part, answer) {
    const { state, verdict, screen, learner } = this;
    if (state.blocked || (state.available && part.blocked)) return verdict.answer({ doubt: "blocked" });
    if (state.retry_at) {
      const why = `The camera refused its login. So as not to be locked out, it waits until ${when(state.retry_at)}.`;
      return verdict.wait("Unavailable", why);
    }
    if (!state.available) return verdict.wait("Unavailable", "It keeps trying, and gives no answer meanwhile.");
    if (!this.#isTaught) {
      return verdict.wait(
        "Nothing learned yet",
        learner.isOfNumbers ? "Give it the right number." : "Name a label, and press its button.",
      );
    }
    if (!answer) return verdict.wait("Ready", "Its answer will show here.");
    if (state.kind === "sound")
      return verdict.answer(answer, { note: `Heard at ${when(screen.state.frame_time)}`, unit: state.unit });
    const note = part.since && `Since ${when(part.since)}`;
    verdict.answer(answer, { settled: { ...part, ...part.condition }, note, unit: state.unit });
  }

  #drawNotice({ notice, mqtt, knock, blocked }) {
    const outage =
      mqtt && !mqtt.connected && `MQTT is not connected, so Home Assistant is not told. ${mqtt.problem ?? ""}`;
    write(this.#notice, [outage, requote(notice), knock && !blocked && KNOCKED].filter(Boolean).join(" "));
    this.#notice.hidden = !this.#notice.textContent;
  }

  async #teach(label) {
    if (!this.screen.isShowing) return say("There is nothing to teach from yet.");
    const outcome = await this.screen.teaching(this.#part.name, (shot) => this.learner.teach(shot, label));
    await this.learner.refresh();
    say(lessonNews(this.learner, outcome, label));
  }
}
