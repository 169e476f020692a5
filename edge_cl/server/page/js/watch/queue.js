// The frames and sounds that a watch was not sure of, waiting for a label: one at a time, or several at once.

import { call, getFile } from "../api.js";
import { present } from "../dialog.js";
import { say, singly } from "../dock.js";
import { h, redraw, write } from "../dom.js";
import { Group } from "../groups.js";
import { describeLessons } from "../history.js";
import { iconButton } from "../icons.js";
import { Media } from "../media.js";
import { numberField, readNumber } from "../pad.js";
import { readingTitle } from "../reading.js";
import { Selection } from "../selection.js";
import { labelChoices } from "../verdict.js";
import { NOUNS, number, when } from "../words.js";
import { Zoom } from "../zoom.js";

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
    const [did, does] = this.learner.labels.only
      ? ["found these unusual", "finds unusual"]
      : ["was not sure of these", "is not sure of"];
    write(
      this.#note,
      this.#cards.size
        ? `It ${did}. Say what each one is, or select several.${kept}`
        : `Nothing is waiting. Any ${NOUNS[this.kind]} that it ${does} will wait here.`,
    );
    const names = JSON.stringify(this.learner.labels.named.map(({ name, lessons }) => [name, lessons > 0]));
    for (const [id, card] of this.#cards) {
      if (card.names !== (card.names = names))
        redraw(
          card.choices,
          this.#choices(card.item, (label) => this.#teach([id], label)),
        );
    }
    if (this.#names !== (this.#names = names)) {
      redraw(
        this.#selection.actions,
        this.#choices({}, (label) => this.#teach(this.#selection.ids, label)),
      );
    }
  }

  /** The controls that say what a waiting `item` is. */
  #choices(item, choose) {
    if (!this.learner.isOfNumbers) {
      const choices = labelChoices(this.learner.labels, { [item.best]: 1 }, choose);
      return choices.length ? choices : h("p.small.soft", "Name a label above first.");
    }
    // The dock is out of reach behind an enlarged picture.
    const mistake = h("p.mistake", { role: "alert" });
    async function teach() {
      mistake.replaceChildren();
      try {
        await choose(readNumber(field.value));
      } catch (error) {
        write(mistake, error.message);
      }
    }
    const field = numberField({
      "aria-label": "Its number",
      placeholder: item.value == null ? "Its number" : `${readingTitle(item)}?`,
      onkeydown: (event) => event.key === "Enter" && (event.preventDefault(), teach()),
    });
    return h(
      "div.inline-number",
      field,
      h("button.button.compact.filled", { type: "button", onclick: teach }, "Teach"),
      mistake,
    );
  }

  async #add(item) {
    const { id, time, region, seconds } = item;
    const path = `${this.path}/unsure/${id}`;
    const about = [region, when(time).replace(/\s/g, "\u00a0"), seconds && `${number(seconds, 2)} s`]
      .filter(Boolean)
      .join(" · ");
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
    const corner = h(
      "div.corner",
      this.kind === "picture" && iconButton("enlarge", "Enlarge", { onclick: () => this.#enlarge(item, media, about) }),
      iconButton("close", "Dismiss", { onclick }),
    );
    const element = h(`li.card.sample.${this.kind}`, h("label", media.element, head), choices, corner);
    this.#cards.set(id, { element, media, choices, item, shot: { path: `${path}/learn` } });
    // At the end, so that no card moves while someone aims at it.
    this.#list.append(element);
  }

  #enlarge(item, media, about) {
    const picture = media.element.firstChild;
    const zoom = new Zoom(h("div.frame", picture.cloneNode()));
    zoom.element.style.setProperty("--aspect", picture.naturalWidth / picture.naturalHeight);
    const choose = (label) => {
      zoom.element.closest("dialog").close();
      return this.#teach([item.id], label);
    };
    present(
      about,
      h("div.screen.picture.enlarged", zoom.element, zoom.buttons),
      h("div.row", this.#choices(item, choose)),
    );
  }

  #teach = singly(this.element, async (ids, label) => {
    const group = new Group();
    const cards = ids.map((id) => [id, this.#cards.get(id)]);
    if (cards.some(([, card]) => !card)) throw new Error("That is no longer waiting: it has made way for a newer one.");
    for (const [id, { shot }] of cards) {
      await this.learner.teach(shot, label, group);
      this.#take(id);
    }
    await this.learner.refresh();
    say(`Taught ${describeLessons(this.learner, [label], ids.length)}.`);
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
