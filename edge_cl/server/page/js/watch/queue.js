// The frames and sounds that a watch was not sure of, waiting for a label.

import { call } from "../api.js";
import { reporting, say } from "../dock.js";
import { h, redraw } from "../dom.js";
import { iconButton } from "../icons.js";
import { labelChoices } from "../verdict.js";
import { quoted, when } from "../words.js";
import { Media } from "./media.js";

export class Queue {
  #cards = new Map();
  /** The ids of the last list. One that was labelled since is still in it, and must not come back. */
  #listed = new Set();
  #list = h("ul.queue");
  #note = h("p.small.soft");
  element = h(
    "section.stack.waiting",
    h("div.stack.tight", h("h2", { tabindex: -1 }, "Waiting for a label"), this.#note),
    this.#list,
  );

  constructor(path, kind, learner, signal) {
    Object.assign(this, { path, kind, learner, signal });
    signal.addEventListener("abort", () => this.#cards.forEach(({ media }) => media.release()));
  }

  /** Follow the watch's `unsure` list, fetching what is new one at a time. */
  async update(items) {
    for (const id of this.#cards.keys()) if (!items.some((item) => item.id === id)) this.#drop(id);
    for (const item of [...items].reverse())
      if (!this.#listed.has(item.id) && !this.#cards.has(item.id)) await this.#add(item);
    this.#listed = new Set(items.map(({ id }) => id));
    this.draw();
  }

  draw() {
    const things = this.kind === "sound" ? "Sounds" : "Frames";
    this.#note.textContent = this.#cards.size
      ? "It was not sure of these. Tap what each one is. They are held in memory only."
      : `Nothing is waiting. ${things} that it is not sure of will gather here.`;
    const { labels } = this.learner;
    const names = JSON.stringify(labels.named.map(({ name }) => name));
    for (const [id, card] of this.#cards) {
      if (card.names === names) continue;
      card.names = names;
      const choices = labelChoices(
        labels,
        { [card.best]: 1 },
        reporting((label) => this.#learn(id, label)),
      );
      redraw(card.choices, choices.length ? choices : h("p.small.soft", "Name a label above first."));
    }
  }

  async #add({ id, time, best }) {
    const media = new Media(this.kind, `What it ${this.kind === "sound" ? "heard" : "saw"} at ${when(time)}`);
    try {
      await media.load(`${this.path}/unsure/${id}`, this.signal);
    } catch (error) {
      // It has made way for a newer one since the list was sent.
      if (error.status === 404) return;
      throw error;
    }
    const dismiss = reporting(() => call("DELETE", `${this.path}/unsure/${id}`).then(() => this.#drop(id)));
    const choices = h("div.row");
    const caption = h(
      "div.row.apart",
      h("span.small.soft", when(time)),
      iconButton("close", "Dismiss", { onclick: dismiss }),
    );
    const element = h("li.card", media.element, caption, choices);
    this.#cards.set(id, { element, media, choices, best });
    // At the end, so that no card moves while someone aims at it.
    this.#list.append(element);
  }

  async #learn(id, { name }) {
    await call("POST", `${this.path}/unsure/${id}/learn`, { body: { label: name } });
    this.#drop(id);
    say(`Taught 1 lesson of ${quoted(name)}.`);
    await this.learner.refresh();
  }

  #drop(id) {
    const card = this.#cards.get(id);
    if (!card) return;
    if (card.element.contains(document.activeElement)) this.element.querySelector("h2").focus({ preventScroll: true });
    card.media.release();
    card.element.remove();
    this.#cards.delete(id);
  }
}
