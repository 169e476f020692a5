// Several cards that are chosen together, and the bar that acts on them.

import { reporting } from "./dock.js";
import { h, write } from "./dom.js";

export class Selection {
  #boxes = new Map();
  #chosen = new Set();
  #amount = h("span.small.soft", { role: "status" });
  #all = h("button.button.compact", { onclick: reporting(() => this.#toggleAll()) });
  /** The owner fills this with buttons. It shows while something is chosen. */
  actions = h("div.row");
  element = h("div.selection.row", { hidden: true }, this.#all, h("div.row.apart", this.#amount, this.actions));

  /** `everything()` resolves to all the ids, if there are more than have a card. */
  constructor(everything = () => this.#boxes.keys()) {
    this.everything = everything;
  }

  get ids() {
    return [...this.#chosen];
  }

  /** The checkbox of a card. */
  add(id, label) {
    const onchange = () => {
      this.#chosen[box.checked ? "add" : "delete"](id);
      this.#draw();
    };
    const box = h("input", { type: "checkbox", "aria-label": label, checked: this.#chosen.has(id), onchange });
    this.#boxes.set(id, box);
    this.#draw();
    return box;
  }

  remove(id) {
    this.#boxes.delete(id);
    this.#chosen.delete(id);
    this.#draw();
  }

  clear() {
    this.#set([]);
  }

  async #toggleAll() {
    this.#set(this.#chosen.size ? [] : await this.everything());
  }

  #set(ids) {
    this.#chosen = new Set(ids);
    for (const [id, box] of this.#boxes) box.checked = this.#chosen.has(id);
    this.#draw();
  }

  #draw() {
    const { size } = this.#chosen;
    this.element.hidden = !this.#boxes.size;
    this.element.classList.toggle("active", size > 0);
    this.actions.hidden = !size;
    write(this.#all, size ? "Select none" : "Select all");
    write(this.#amount, size ? `${size.toLocaleString("en")} selected` : "");
  }
}
