// The Lessons view: what a learner was taught, one by one, with the ones that look wrong first.

import { alarmBanner } from "../alarm.js";
import { PATIENCE, get } from "../api.js";
import { ask } from "../dialog.js";
import { reporting, say } from "../dock.js";
import { arrange, fill, h, redraw, select, write } from "../dom.js";
import { icon } from "../icons.js";
import { Selection } from "../selection.js";
import { address, among, attend, keepFetching, nothingYet } from "../shell.js";
import { NOUNS, count, labelTitle, quoted } from "../words.js";
import { LessonCards } from "./cards.js";

const PAGE = 48;

/** `label` limits it to the lessons of one label. */
export async function open(name, signal, label) {
  async function show({ name }) {
    const learner = await attend(name, signal);
    const lessons = new Lessons(learner, label, signal);
    await keepFetching(learner, () => lessons.fetch(), signal);
    return [h("h1.unseen", `Lessons of ${name}`), alarmBanner(learner, signal), lessons.element];
  }
  const empty = () =>
    nothingYet("No lessons yet", "Here you can look through what it was taught, and mend any one lesson.");
  return among("lessons", await get("/v1/learners"), name, { noun: "learner", show, empty });
}

class Lessons {
  #length = PAGE;
  #selection = new Selection();
  #filter = h("div.filter");
  #note = h("p.small.soft");
  #suspects = section("Worth a second look", "These look more like another label than their own.");
  #rest = section("Newest first");
  #more = h("button.button", { onclick: reporting(() => this.fetch(PAGE)) }, "Show more");
  #fetches = 0;

  constructor(learner, label, signal) {
    Object.assign(this, { learner, label, cards: new LessonCards(learner, this.#selection, signal) });
    fill(
      this.#selection.actions,
      learner.status.task === "classify" &&
        h("button.button.compact", { onclick: () => this.#relabel() }, icon("swap"), "Relabel"),
      h("button.button.danger.compact", { onclick: () => this.#remove() }, icon("trash"), "Remove"),
    );
    this.element = h(
      "div.stack",
      h("div.row.apart", this.#filter, this.#note),
      this.#selection.element,
      this.#suspects.element,
      this.#rest.element,
      h("div", this.#more),
    );
    learner.follow(() => this.#drawTop(), signal);
  }

  async fetch(more = 0) {
    this.#length += more;
    const { learner, label } = this;
    const turn = ++this.#fetches;
    const latest = await learner.ask("lessons", { label, limit: this.#length + 1 }).catch((error) => {
      if (error.status === 404) return [];
      throw error;
    });
    const ids = learner.status.task === "classify" ? (await learner.check()).suspects : [];
    const suspects = (ids.length ? await learner.ask("lessons", { ids }) : [])
      .filter((lesson) => !label || lesson.label === label)
      .sort((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id));
    if (turn !== this.#fetches) return;
    const rest = latest.slice(0, this.#length).filter(({ id }) => !suspects.some((each) => each.id === id));
    const cards = this.cards.of([...suspects, ...rest]);
    this.#suspects.show(cards.slice(0, suspects.length));
    this.#rest.show(cards.slice(suspects.length));
    this.#more.hidden = latest.length <= this.#length;
    this.#drawNote(cards.length);
  }

  #drawTop() {
    const { labels, name, status } = this.learner;
    const names = new Set([...labels.taught.map((each) => each.name), this.label].filter(Boolean));
    const options = [...names].map((each) => [each, `${each} (${labels.find(each)?.lessons ?? 0})`]);
    const onchange = () => (location.hash = address("lessons", name, filter.value));
    const filter = select([["", `All labels (${status.lessons})`], ...options], {
      onchange,
      "aria-label": "Label",
      "data-key": "label",
    });
    filter.value = this.label ?? "";
    redraw(this.#filter, status.task === "classify" && filter);
  }

  #drawNote(shown) {
    const { name, status } = this.learner;
    const settings = h("a", { href: address("inside", name) }, "Inside");
    if (!shown) write(this.#note, "There are no lessons to show.");
    else if (status.keep_samples) write(this.#note, "Select the lessons that you want to relabel or remove.");
    else
      fill(
        this.#note,
        `It keeps no ${NOUNS[status.kind]}s, only when and how each was taught. Change that in `,
        settings,
        ".",
      );
  }

  #relabel() {
    const { ids } = this.#selection;
    const names = [...this.learner.labels.named.map(({ name }) => name), null];
    ask({
      title: `Relabel ${count(ids.length, "lesson")}`,
      text: "It learns as if you had said so from the start. Undo takes this back.",
      label: "The right label",
      field: select(names.map((name, index) => [index, labelTitle(name)])),
      confirm: "Relabel",
      action: async (index) => {
        await this.learner.change("relabel", { ids, label: names[index] }, { undoable: true, patience: PATIENCE.SLOW });
        this.#selection.clear();
        say(`Relabelled ${count(ids.length, "lesson")} as ${quoted(names[index])}.`);
      },
    });
  }

  #remove() {
    const { ids } = this.#selection;
    ask({
      title: `Remove ${count(ids.length, "lesson")}?`,
      text: "It will be as if they had never been taught, and any kept copies go too. This cannot be undone.",
      confirm: "Remove",
      danger: true,
      action: async () => {
        await this.learner.change("retract_many", { ids }, { patience: PATIENCE.SLOW });
        this.#selection.clear();
        say(`Removed ${count(ids.length, "lesson")}.`);
      },
    });
  }
}

function section(title, note) {
  const list = h("ul.cards", { "aria-label": title });
  const element = h("section.stack.tight", h("h2", title), note && h("p.small.soft", note), list);
  function show(cards) {
    element.hidden = !cards.length;
    arrange(list, cards);
  }
  return { element, show };
}
