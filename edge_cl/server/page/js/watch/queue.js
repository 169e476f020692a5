// The frames and sounds that a watch was not sure of, waiting for a label: one at a time, or several at once.

import { call, getFile } from "../api.js";
import { say, singly } from "../dock.js";
import { h, redraw, write } from "../dom.js";
import { Group } from "../groups.js";
import { describeLessons } from "../history.js";
import { iconButton } from "../icons.js";
import { Media } from "../media.js";
import { Selection } from "../selection.js";
import { labelChoices } from "../verdict.js";
import { NOUNS, when } from "../words.js";

export class Queue {
  #cards = new Map();
  /** Grows whenever a card is taken away, as a list that was asked for before then still has it. */
  revision = 0;
  #selection = new Selection();
  #list = h("ul.cards.queue", { "aria-label": "Waiting for a label" });
  #note = h("p.small.soft");
  #names;
  #survives = false;
  element = h(
    "section.stack.tight.waiting",
    h("h2", { tabindex: -1 }, "Waiting for a label"),
    this.#note,
    this.#selection.element,
    this.#list,
  );

  constructor(path, kind, learner, signal) {
    Object.assign(this, { path, kind, learner, signal });
  }

  /** Follow a watch's state, which was asked for at that `revision`. What is new is fetched one at a time. */
  async update({ unsure, keeps_waiting: survives }, revision) {
    this.#survives = survives;
    for (const id of this.#cards.keys()) if (!unsure.some((item) => item.id === id)) this.#drop(id);
    for (const item of unsure.toReversed()) {
      if (revision === this.revision && !this.#cards.has(item.id)) await this.#add(item);
    }
    this.draw();
  }

  draw() {
    const kept = this.#survives ? "" : " They are held in memory only.";
    write(
      this.#note,
      this.#cards.size
        ? `It was not sure of these. Tap what each one is, or select several.${kept}`
        : `Nothing is waiting. Any ${NOUNS[this.kind]} that it is not sure of will wait here.`,
    );
    const { labels } = this.learner;
    const names = JSON.stringify(labels.named.map(({ name, lessons }) => [name, lessons > 0]));
    const offer = (element, best, ids) => {
      const choices = labelChoices(labels, { [best]: 1 }, (name) => this.#teach(ids(), name));
      redraw(element, choices.length ? choices : h("p.small.soft", "Name a label above first."));
    };
    for (const [id, card] of this.#cards)
      if (card.names !== (card.names = names)) offer(card.choices, card.best, () => [id]);
    if (this.#names !== (this.#names = names)) offer(this.#selection.actions, null, () => this.#selection.ids);
  }

  async #add({ id, time, best, region }) {
    const path = `${this.path}/unsure/${id}`;
    const about = [when(time), region].filter(Boolean).join(" · ");
    const media = new Media(this.kind, `The ${NOUNS[this.kind]} of ${about}`, this.signal);
    try {
      await media.show((await getFile(path, { signal: this.signal })).blob);
    } catch (error) {
      // It has made way for a newer one since the list was sent.
      if (error.status === 404) return;
      throw error;
    }
    const onclick = singly(this.element, () => call("DELETE", path).then(() => this.#take(id)));
    const choices = h("div.row");
    const head = h("span.sample-head", h("span.small.soft", about), this.#selection.add(id, `Select that of ${about}`));
    const dismiss = iconButton("close", "Dismiss", { onclick });
    const element = h(`li.card.sample.${this.kind}`, h("label", media.element, head), choices, dismiss);
    this.#cards.set(id, { element, media, choices, best, shot: { path: `${path}/learn` } });
    // At the end, so that no card moves while someone aims at it.
    this.#list.append(element);
  }

  #teach = singly(this.element, async (ids, name) => {
    const group = new Group();
    const cards = ids.map((id) => [id, this.#cards.get(id)]);
    for (const [id, { shot }] of cards) {
      await this.learner.teach(shot, name, group);
      this.#take(id);
    }
    say(`Taught ${describeLessons([name], ids.length)}.`);
    await this.learner.refresh();
  });

  #take(id) {
    this.revision++;
    this.#drop(id);
  }

  #drop(id) {
    const card = this.#cards.get(id);
    if (!card) return;
    if (card.element.contains(document.activeElement)) this.element.querySelector("h2").focus({ preventScroll: true });
    card.media.release();
    card.element.remove();
    this.#selection.remove(id);
    this.#cards.delete(id);
  }
}
