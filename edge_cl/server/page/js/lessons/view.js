// The Lessons view: what a learner was taught, one by one, with the ones that look wrong first.

import { address } from "../address.js";
import { alarmBanner } from "../alarm.js";
import { PATIENCE, get } from "../api.js";
import { ask } from "../dialog.js";
import { reporting, say } from "../dock.js";
import { arrange, fill, h, option, redraw, select, write } from "../dom.js";
import { icon } from "../icons.js";
import { tidyLabel } from "../labels.js";
import { labelling } from "../learner.js";
import { numberField, readNumber } from "../pad.js";
import { Selection } from "../selection.js";
import { among, attend, keepFetching, nothingYet } from "../shell.js";
import { NOUNS, count } from "../words.js";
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
  return among("lessons", name, signal, { list: () => get("/v1/learners"), noun: "learner", show, empty });
}

class Lessons {
  #length = PAGE;
  #selection = new Selection(() => this.#allIds());
  #filter = h("div.filter");
  #note = h("p.small.soft");
  #suspects = section("Worth a second look", "These do not fit with the others of their kind.");
  #rest = section("Newest first");
  #more = h("button.button", { onclick: reporting(() => this.fetch(PAGE)) }, "Show more");
  #fetches = 0;
  /** The label that the address named, which is followed through a rename. */
  #followed;

  constructor(learner, label, signal) {
    Object.assign(this, { learner, label, cards: new LessonCards(learner, this.#selection, signal) });
    this.#followed = learner.labels.find(label);
    fill(
      this.#selection.actions,
      learner.status.task !== "rank" &&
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
    const { suspects: ids = [], resembles } = learner.status.task === "rank" ? {} : await learner.check();
    const suspects = (ids.length ? await learner.ask("lessons", { ids }) : [])
      .filter((lesson) => !label || lesson.label === label)
      .sort((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id))
      .map((lesson) => ({ ...lesson, resembles: resembles?.[lesson.id] }));
    if (turn !== this.#fetches) return;
    const rest = latest.slice(0, this.#length).filter(({ id }) => !suspects.some((each) => each.id === id));
    const cards = this.cards.of([...suspects, ...rest]);
    this.#suspects.show(cards.slice(0, suspects.length));
    this.#rest.show(cards.slice(suspects.length));
    this.#more.hidden = latest.length <= this.#length;
    this.#drawNote(cards.length);
  }

  async #allIds() {
    const all = await this.learner.ask("lessons", { label: this.label });
    return all.filter(({ editable }) => editable).map(({ id }) => id);
  }

  #drawTop() {
    const { labels, name, status } = this.learner;
    if (this.#followed && this.#followed.name !== this.label) {
      this.label = this.#followed.name;
      history.replaceState(null, "", address("lessons", name, this.label));
    }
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
    const { learner } = this;
    const { read, ...question } = learner.isOfNumbers ? whichNumber() : whichLabel(learner.labels);
    ask({
      title: `Relabel ${count(ids.length, "lesson")}`,
      text: "It learns as if you had said so from the start. Undo takes this back.",
      ...question,
      confirm: "Relabel",
      action: async (text) => {
        const label = read(text);
        const results = await learner.change(
          "relabel",
          { ids, ...labelling(label) },
          { undoable: true, patience: PATIENCE.SLOW },
        );
        const changed = results.filter(({ repeated }) => !repeated).length;
        const said = learner.labels.quoted(label);
        this.#selection.clear();
        say(
          changed
            ? `Relabelled ${count(changed, "lesson")} as ${said}.`
            : `That was ${said} already, so nothing changed.`,
        );
      },
    });
  }

  #remove() {
    const { ids } = this.#selection;
    const erase = h("input", { type: "checkbox", onchange: drawOutcome });
    const [outcome, confirm] = [h("span"), h("span")];
    function drawOutcome() {
      write(outcome, erase.checked ? "This cannot be undone." : "Undo brings it back.");
      write(confirm, erase.checked ? "Erase" : "Remove");
    }
    drawOutcome();
    ask({
      title: `Remove ${count(ids.length, "lesson")}?`,
      text: ["It learns as if you had never taught that. ", outcome],
      more: option(
        erase,
        "Also erase it now",
        "Its copy and its record are overwritten. Then neither this nor anything before it can be undone.",
      ),
      confirm,
      danger: true,
      action: async () => {
        await this.learner.change(
          "retract_many",
          { ids, erase: erase.checked },
          { undoable: true, patience: PATIENCE.SLOW },
        );
        this.#selection.clear();
        say(`${erase.checked ? "Erased" : "Removed"} ${count(ids.length, "lesson")}.`);
      },
    });
  }
}

const whichNumber = () => ({ label: "The right number", field: numberField({ required: true }), read: readNumber });

function whichLabel(labels) {
  const names = [...labels.named.map(({ name }) => name), null];
  const name = h("input.field", { maxlength: 200, autocapitalize: "none" });
  const more = h("label.labelled", { hidden: true }, "Its name", name);
  const onchange = ({ target }) => (more.hidden = !(name.required = target.value === "new"));
  const options = names.map((each, index) => [index, labels.title(each)]);
  return {
    label: "The right label",
    field: select([...options, ["new", "A new label…"]], { onchange }),
    more,
    read: (choice) => {
      const typed = tidyLabel(name.value);
      return choice === "new" ? (labels.findLike(typed)?.name ?? typed) : names[choice];
    },
  };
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
