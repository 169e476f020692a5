// The list of labels to teach: each with its name, its live bar and its button.

import { complain, reporting, say } from "./dock.js";
import { arrange, bar, fill, h, setBar, write } from "./dom.js";
import { acceptDrops, choose } from "./files.js";
import { onHold } from "./hold.js";
import { icon, iconButton } from "./icons.js";
import { commit } from "./keys.js";
import { tidyLabel } from "./labels.js";
import { scoresOf } from "./verdict.js";
import { count, percent, quoted } from "./words.js";

const SHOWN = 12;
const THUMBNAILS = 10;

export class LabelRows {
  #rows = new Map();
  #list = h("ul.labels", { "aria-label": "Labels" });
  #search = h("input.field", {
    type: "search",
    placeholder: "Find a label",
    "aria-label": "Find a label",
    oninput: () => this.draw(),
  });
  #more = h("p.small.soft");
  #scores = new Map();

  /**
   * `teach(name, isHeld)` is called at each press, and `action()` gives the button's title.
   * With `files`, a row also takes files: `{ accept, teach(found, name) }`. `onEdit` is called when a name changes.
   */
  constructor(learner, { teach, action, files, onEdit }, signal) {
    Object.assign(this, { learner, labels: learner.labels, teach, action, files, onEdit });
    this.addButton = h("button.button", { onclick: () => this.#add() }, icon("plus"), "Add a label");
    this.element = h("div.stack.tight", this.#search, this.#list, this.#more);
    learner.follow(() => this.draw(), signal);
    learner.addEventListener("status", () => this.#hideUndone(), { signal });
  }

  draw() {
    const { labels } = this;
    while (labels.all.length < 2) labels.add();
    const query = this.#search.value.trim().toLowerCase();
    const matching = labels.all.filter((label) => label.name.toLowerCase().includes(query));
    // Of very many labels, those that were added or taught on this visit stay in sight.
    const shown = matching.filter((label, index) => index < SHOWN || this.#rows.get(label)?.used);
    this.#search.hidden = labels.all.length <= SHOWN && !query;
    this.#more.hidden = shown.length === matching.length;
    write(this.#more, `And ${count(matching.length - shown.length, "more label")}. Find them by name above.`);

    arrange(
      this.#list,
      shown.map((label) => this.#update(label)),
    );
  }

  /** Move the bars to an answer's scores, or empty them. */
  show(answer) {
    this.#scores = new Map(Object.entries(scoresOf(answer)));
    this.draw();
  }

  /** Show a lesson that the server has taken. */
  taught(name, shot) {
    const label = this.labels.find(name);
    if (!label) return;
    this.#update(label);
    const row = this.#rows.get(label);
    row.used = true;
    const thumbnail = shot.thumbnail?.();
    if (!thumbnail) return;
    // A lesson that was put right has moved to this row.
    shot.shown?.remove();
    shot.shown = thumbnail;
    thumbnail.dataset.group = shot.lesson.group;
    row.thumbnails.prepend(thumbnail);
    row.thumbnails.children[THUMBNAILS]?.remove();
  }

  #hideUndone() {
    const thumbnails = this.#list.querySelectorAll("[data-group]");
    for (const each of thumbnails) each.toggleAttribute("hidden", this.learner.undone.has(each.dataset.group));
  }

  #add() {
    const label = this.labels.all.find((each) => !each.name) ?? this.labels.add();
    this.#search.value = "";
    this.#update(label);
    this.#rows.get(label).used = true;
    this.draw();
    this.#rows.get(label).name.focus();
  }

  #update(label) {
    if (!this.#rows.has(label)) this.#rows.set(label, this.#build(label));
    const row = this.#rows.get(label);
    // One label alone has all of the score, whatever the sample.
    const score = this.#scores.size > 1 ? this.#scores.get(label.name) : undefined;
    const title = label.name ? quoted(label.name) : "this label";
    if (row.shownName !== label.name) commit(row.name, (row.shownName = label.name));
    write(row.lessons, count(label.lessons, "lesson"));
    write(row.score, score === undefined ? "" : percent(score));
    setBar(row.meter, score ?? 0);
    write(row.button, this.action());
    row.button.ariaLabel = `${this.action()} ${title}`;
    row.upload.ariaLabel = `Add files to ${title}`;
    row.remove.hidden = label.lessons > 0 || (!label.name && this.labels.all.length <= 2);
    if (!label.lessons) fill(row.thumbnails);
    return row.element;
  }

  #build(label) {
    const row = {
      name: h("input.label-name", {
        placeholder: "Name this label",
        "aria-label": "Label name",
        maxlength: 200,
        autocapitalize: "none",
        dir: "auto",
      }),
      lessons: h("span.small.soft"),
      score: h("span.score"),
      meter: bar(),
      thumbnails: h("div.thumbnails", { "aria-hidden": "true" }),
      button: h("button.button.filled.hold"),
      upload: iconButton("upload", "Add files", { hidden: !this.files }),
      remove: iconButton("close", "Remove this label"),
    };
    row.element = h(
      "li.card.label",
      { "data-colour": label.colour },
      h("div.label-head", h("span.dot"), row.name, row.score, row.remove),
      row.meter,
      h("div.label-foot", row.lessons, row.thumbnails, row.upload, row.button),
    );

    // Pressing a button ends the typing of a name. The press waits for that, and is dropped if the name is refused.
    let naming = true;
    const whenNamed = (action) =>
      reporting(async (...values) => {
        if (!(await naming)) return;
        if (label.name) return action(...values);
        say("Give this label a name first.");
        // A press that is still going on would take the focus back.
        setTimeout(() => row.name.focus());
      });
    row.name.addEventListener("change", () => (naming = this.#rename(label, row.name).finally(() => (naming = true))));
    row.name.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      row.button.focus();
    });
    row.remove.addEventListener("click", () => {
      this.labels.remove(label);
      this.#edited();
      this.addButton.focus();
    });
    onHold(
      row.button,
      whenNamed((isHeld) => this.teach(label.name, isHeld)),
    );
    if (this.files) {
      row.upload.addEventListener(
        "click",
        whenNamed(() => this.files.teach(choose({ accept: this.files.accept, multiple: true }), label.name)),
      );
      acceptDrops(
        row.element,
        reporting((found) => this.files.teach(found, label.name || undefined)),
      );
    }
    return row;
  }

  async #rename(label, field) {
    const name = tidyLabel(field.value);
    try {
      if (name !== label.name) this.labels.checkFree(name, label);
      if (!label.lessons) {
        label.name = name;
      } else if (name && name !== label.name) {
        await this.learner.change("rename", { old: label.name, new: name }, { undoable: true });
        say(`Renamed it to ${quoted(name)}.`);
      }
    } catch (error) {
      complain(error);
    }
    commit(field, label.name);
    this.labels.save();
    this.#edited();
    return label.name === name;
  }

  #edited() {
    this.draw();
    this.onEdit?.();
  }
}
