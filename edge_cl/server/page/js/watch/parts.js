// The list of a watch's regions, each with its answer, in which any can be read and chosen however small its box is.

import { arrange, grouped, h, write } from "../dom.js";

export class PartList {
  #buttons = new Map();
  #tally = h("p.small.soft");
  #list = h("div.parts.scrolling", { role: "group", "aria-label": "Regions" });
  element = h("div.stack.tight.chooser", this.#tally, this.#list);

  /** `choose` gets a part's id. */
  constructor(choose) {
    this.choose = choose;
  }

  show(parts, chosen) {
    const regions = parts.filter(({ id, condition }) => id !== null && condition && condition.state !== "number");
    const alike = [...grouped(regions, ({ condition }) => condition.title)].sort((a, b) => b[1].length - a[1].length);
    write(this.#tally, alike.map(([title, each]) => `${title}: ${each.length}`).join(" · "));
    this.#buttons = new Map(parts.map((part) => [part.id, this.#update(part, part === chosen)]));
    arrange(this.#list, [...this.#buttons.values()]);
  }

  #update({ id, name, condition }, isChosen) {
    const button =
      this.#buttons.get(id) ?? h("button.part", { onclick: () => this.choose(id) }, h("bdi"), " ", h("strong"));
    if (isChosen && button.ariaPressed === "false") {
      const [own, room] = [button, this.#list].map((each) => each.getBoundingClientRect());
      if (own.top < room.top || own.bottom > room.bottom) this.#list.scrollBy(0, own.top - room.top - room.height / 3);
    }
    button.setAttribute("aria-pressed", isChosen);
    button.dataset.colour = condition?.colour ?? "none";
    write(button.firstChild, name ?? "The crop");
    write(button.lastChild, condition?.title ?? "");
    return button;
  }
}
