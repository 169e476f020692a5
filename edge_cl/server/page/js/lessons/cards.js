// A card for each lesson: its sample where that is kept, its label, and when and how it was taught.

import { getFile } from "../api.js";
import { breakable, h } from "../dom.js";
import { Media } from "../media.js";
import { NOUNS, quoted, when } from "../words.js";

export class LessonCards {
  #cards = new Map();
  /** Samples are fetched one at a time, which leaves the device free to answer. */
  #fetching = Promise.resolve();

  /** With no `selection`, the cards are only to be looked at. */
  constructor(learner, selection, signal) {
    Object.assign(this, { learner, selection, signal });
  }

  /** The elements of `lessons`. A card stays the same for as long as its lesson does. */
  of(lessons) {
    const wanted = new Map(lessons.map((lesson) => [JSON.stringify(lesson), lesson]));
    for (const [key, { id, media }] of this.#cards) {
      if (wanted.has(key)) continue;
      media?.release();
      this.selection?.remove(id);
      this.#cards.delete(key);
    }
    for (const [key, lesson] of wanted) if (!this.#cards.has(key)) this.#cards.set(key, this.#build(lesson));
    return [...wanted.keys()].map((key) => this.#cards.get(key).element);
  }

  #build({ id, label, time, origin, region, sample, editable, resembles }) {
    const { labels, status } = this.learner;
    const about = `${labels.quoted(label)} at ${when(time)}`;
    const media = sample && new Media(status.kind, `The ${NOUNS[status.kind]} of ${about}`, this.signal);
    if (media) this.#fetching = this.#fetching.then(() => this.#load(id, media));
    const facts = [when(time), region, !editable && "too old to change"].filter(Boolean).join(" · ");
    const element = h(
      `li.card.sample.${status.kind}`,
      { "data-colour": labels.colour(label) },
      h(
        "label",
        media?.element,
        h(
          "span.sample-head",
          h("span.dot"),
          h("strong", h("bdi", labels.title(label))),
          editable && this.selection?.add(id, `Select the lesson of ${about}`),
        ),
        resembles && h("span.facts.resembles", `Looks like ${quoted(resembles)}`),
        h("span.soft.facts", facts),
        Boolean(origin) && h("span.soft.facts", breakable(origin)),
      ),
    );
    return { id, media, element };
  }

  async #load(id, media) {
    try {
      const { blob } = await getFile(`${this.learner.path}/sample`, { query: { id }, signal: this.signal });
      await media.show(blob);
    } catch {
      // It may have made way for a newer one since the list was sent. The card still says when it was taught.
      media.element.hidden = true;
    }
  }
}
