// Several cards that are chosen together, and the bar that acts on them.

import { h, write } from "./dom.js";

export class Selection {
  #boxes = new Map();
  #amount = h("span.small.soft", { role: "status" });
  #all = h("button.button.compact", { onclick: () => this.#setAll(!this.ids.length) });
  /** The owner fills this with buttons. It shows while something is chosen. */
  actions = h("div.row");
  element = h("div.selection.row", { hidden: true }, this.#all, h("div.row.apart", this.#amount, this.actions));

  get ids() {
    return [...this.#boxes].filter(([, box]) => box.checked).map(([id]) => id);
  }

  /** The checkbox of a card. */
  add(id, label) {
    const box = h("input", { type: "checkbox", "aria-label": label, onchange: () => this.#draw() });
    this.#boxes.set(id, box);
    this.#draw();
    return box;
  }

  remove(id) {
    this.#boxes.delete(id);
    this.#draw();
  }

  clear() {
    this.#setAll(false);
  }

  #setAll(checked) {
    for (const box of this.#boxes.values()) box.checked = checked;
    this.#draw();
  }

  #draw() {
    const { length } = this.ids;
    this.element.hidden = !this.#boxes.size;
    this.element.classList.toggle("active", length > 0);
    this.actions.hidden = !length;
    write(this.#all, length ? "Select none" : "Select all");
    write(this.#amount, length ? `${length} selected` : "");
  }
}
