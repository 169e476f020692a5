// The ranked headlines, which glide to their new places.

import { singly } from "../dock.js";
import { fill, h, write } from "../dom.js";
import { iconButton } from "../icons.js";

const PAGE = 12;

export class HeadlineList {
  #rows = new Map();
  #items = [];
  #length = PAGE;
  #removable = false;
  #list = h("ol.headlines", { "aria-label": "Headlines, best first" });
  #more = h("button.button", { onclick: () => this.#lengthen() }, "Show more");
  #empty = h("p.card.soft", { hidden: true }, "You have voted on them all. Add more headlines, or put these back.");
  element = h("div.stack", this.#list, this.#empty, this.#more);

  constructor({ vote, remove }) {
    this.vote = singly(this.#list, vote);
    this.remove = singly(this.#list, remove);
  }

  /** Show `items` in that order. With `marked`, those that have climbed say by how much. */
  show(items, { marked = false, removable = this.#removable } = {}) {
    this.#removable = removable;
    const texts = new Set(items.map(({ text }) => text));
    const before = new Map(this.#items.filter(({ text }) => texts.has(text)).map(({ text }, place) => [text, place]));
    const tops = new Map([...this.#list.children].map((row) => [row, row.offsetTop]));
    const focus = this.#focusedPlace();
    const rows = items.slice(0, this.#length).map((item, place) => {
      const row = this.#rows.get(item.text) ?? this.#build(item);
      const climbed = marked ? before.get(item.text) - place : 0;
      write(row.querySelector(".climbed"), climbed > 0 ? `↑ up ${climbed}` : "");
      row.querySelector(".remove").hidden = !removable;
      return [item.text, row];
    });
    this.#items = items;
    this.#rows = new Map(rows);
    fill(this.#list, [...this.#rows.values()]);
    this.#more.hidden = items.length <= this.#length;
    this.#empty.hidden = items.length > 0;
    // The keyboard stays at its place in the list, ready for the next vote.
    if (focus)
      rows[Math.min(focus.place, rows.length - 1)]?.[1].querySelector(focus.button).focus({ preventScroll: true });
    if (tops.size && !matchMedia("(prefers-reduced-motion: reduce)").matches) this.#glide(tops);
  }

  #lengthen() {
    this.#length += PAGE;
    this.show(this.#items);
  }

  #focusedPlace() {
    const button = document.activeElement.closest(".headline [data-like]");
    return (
      button && {
        place: [...this.#list.children].indexOf(button.closest("li")),
        button: `[data-like=${button.dataset.like}]`,
      }
    );
  }

  #glide(tops) {
    for (const row of this.#list.children) {
      const from = tops.has(row)
        ? { translate: `0 ${tops.get(row) - row.offsetTop}px` }
        : { translate: "0 40px", opacity: 0 };
      row.animate([from, { translate: "0 0", opacity: 1 }], {
        duration: 400,
        easing: "cubic-bezier(0.2, 0.8, 0.2, 1)",
      });
    }
  }

  #build(item) {
    const { text, source, link } = item;
    const button = (like, drawing, title) =>
      iconButton(drawing, title, {
        "aria-label": `${title}: ${text}`,
        "data-like": `${like}`,
        onclick: () => this.vote(item, like),
      });
    return h(
      "li.headline",
      h(
        "div",
        h(
          "p.headline-text",
          { dir: "auto" },
          link ? h("a", { href: link, target: "_blank", rel: "noreferrer" }, text) : text,
        ),
        h(
          "p.row",
          h("span.tag", { "data-colour": colourOf(source) }, source),
          h("span.climbed"),
          h("button.link.remove", { "aria-label": `Remove: ${text}`, onclick: () => this.remove(item) }, "Remove"),
        ),
      ),
      button(true, "like", "More like this"),
      button(false, "dislike", "Less like this"),
    );
  }
}

const sources = [];

function colourOf(source) {
  if (!sources.includes(source)) sources.push(source);
  return sources.indexOf(source) % 8;
}
