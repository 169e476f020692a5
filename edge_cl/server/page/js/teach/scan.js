// A long recording: the spans that the learner finds in it, on a band of time. Each can be played and taught.

import { ApiError, PATIENCE, linesOf, send } from "../api.js";
import { axis, band, keyLine } from "../band.js";
import { reporting, say, singly } from "../dock.js";
import { bar, fill, grouped, h, redraw, setBar, write } from "../dom.js";
import { Group } from "../groups.js";
import { describeLessons } from "../history.js";
import { icon, iconButton } from "../icons.js";
import { labelling } from "../learner.js";
import { either } from "../pace.js";
import { answerTitle, labelChoices } from "../verdict.js";
import { clock, count, duration, requote } from "../words.js";

/**
 * A recording is `{ file, name, length, isTimed, player(signal) }`. Unless it `isTimed`, it is measured in readings.
 * Its player is `{ element, show(span), play(span) }`; one that only shows has no `play`.
 */
export class Scan {
  element = h("section.card.stack.scan", { "aria-label": "Long recording", hidden: true });
  #closed = new AbortController();
  #recording;
  #player;
  #spans = [];
  #chosen;
  /** The title of the spans that are stepped through, or null for all. */
  #filter = null;
  #overview = h("div.stack.tight");
  #about = h("div.row.span-tools");
  #choices = h("div.row", { role: "group", "aria-label": "Teach this span" });

  constructor(learner, signal) {
    Object.assign(this, { learner, signal });
    learner.follow(() => this.draw(), signal);
  }

  async open(recording) {
    this.#close();
    const signal = either(this.signal, this.#closed.signal);
    const meter = bar();
    const note = h("p.small.soft", { role: "status" }, "Sending it to the device…");
    const again = h(
      "button.button.compact",
      { onclick: reporting(() => this.open(recording)), hidden: true },
      "Scan again",
    );
    const close = iconButton("close", "Close the recording", { onclick: () => this.#close() });
    const head = h("div.scan-head", h("h2", recording.name), again, close);
    meter.classList.add("endless");
    fill(this.element, head, meter, note).hidden = false;
    this.element.scrollIntoView({ block: "nearest" });
    try {
      const spans = await this.#scan(recording.file, signal, (done) => {
        meter.classList.remove("endless");
        setBar(meter, done);
        write(note, "Going through it…");
      });
      [this.#recording, this.#player, this.#spans, this.#filter] = [recording, recording.player(signal), spans, null];
      const found = [this.#overview, this.#about, this.#player.element, this.#choices];
      fill(this.element, head, spans.length ? found : h("p.soft", "It found nothing in this recording."));
      if (spans.length) this.#choose(spans[0]);
    } catch (error) {
      if (!signal.aborted) fill(this.element, head, h("p.mistake", { role: "alert" }, error.message));
    }
    again.hidden = false;
  }

  #close() {
    this.#closed.abort();
    this.#closed = new AbortController();
    this.#spans = [];
    fill(this.element).hidden = true;
  }

  async #scan(file, signal, onProgress) {
    async function read(response) {
      let last;
      for await (const line of linesOf(response)) if ("done" in (last = JSON.parse(line))) onProgress(last.done);
      return last;
    }
    const request = { body: file, query: { review: true, progress: true }, patience: PATIENCE.LONG, signal, read };
    const { spans, message } = await send("POST", `${this.learner.path}/scan`, request);
    if (!spans) throw new ApiError(422, requote(message) ?? "The device stopped before the end. Scan it again.");
    // The page's own label is followed through a rename.
    return spans.map((span) => ({ ...span, known: this.learner.labels.find(span.label) }));
  }

  /** A span as it stands: what it was taught as counts for more than what it was taken for. */
  #shown = (span) => {
    const { labels, undone } = this.learner;
    const lesson = span.lessons?.findLast(({ group }) => !undone.has(group));
    const { known } = lesson ?? span;
    const label = known?.name ?? null;
    const title = lesson && label === null ? labels.title(null) : answerTitle(labels, label);
    return { ...span, span, label, title, colour: labels.colour(label), isTaught: Boolean(lesson) };
  };

  get #visible() {
    return this.#spans
      .map(this.#shown)
      .filter(({ title, span }) => [null, title].includes(this.#filter) || span === this.#chosen);
  }

  #place = (time) => (this.#recording.isTimed ? clock(time) : Math.round(time).toLocaleString("en"));

  #choose(span, { play = false } = {}) {
    this.#chosen = span;
    this.#player.show(span);
    if (play) this.#player.play?.(span);
    this.draw();
  }

  draw() {
    if (!this.#spans.length) return;
    this.#drawOverview();
    this.#drawChosen();
  }

  #drawOverview() {
    const length = Math.max(this.#recording.length || 0, this.#spans.at(-1).end);
    const stripes = band(this.#visible, 0, length, {
      describe: ({ title, start }) => `${title}, at ${this.#place(start)}`,
      choose: ({ span }) => this.#choose(span, { play: true }),
    });
    const marker = h("span.band-marker");
    marker.style.left = `${(50 * (this.#chosen.start + this.#chosen.end)) / length}%`;
    const key = [...grouped(this.#spans.map(this.#shown), ({ title }) => title)].map(([title, alike]) => {
      const onclick = () => {
        this.#filter = this.#filter === title ? null : title;
        this.#choose(this.#filter ? alike[0].span : this.#chosen);
      };
      return keyLine({
        title,
        colour: alike[0].colour,
        amount: count(alike.length, "span"),
        isChosen: title === this.#filter,
        onclick,
      });
    });
    const end = this.#recording.isTimed ? clock(length) : count(Math.round(length), "reading");
    redraw(
      this.#overview,
      h("div.marked", stripes, marker),
      axis(this.#place(0), this.#place(length / 2), end),
      h("div.key", key),
    );
  }

  #drawChosen() {
    const spans = this.#visible;
    const place = spans.findIndex(({ span }) => span === this.#chosen);
    const { span, title, label, colour, start, end, isTaught } = spans[place];
    const step = (drawing, name, to) =>
      iconButton(drawing, name, {
        "data-key": drawing,
        disabled: !to,
        onclick: () => this.#choose(to.span, { play: true }),
      });
    const lasted = this.#recording.isTimed ? duration(end - start) : count(Math.round(end - start), "reading");
    const facts = [`${place + 1} of ${spans.length}`, `at ${this.#place(start)}, for ${lasted}`, isTaught && "taught"];
    const play = () => this.#player.play(span);
    redraw(
      this.#about,
      h(
        "div",
        { "data-colour": colour, role: "status" },
        h("p.span-title", h("bdi", title)),
        h("p.small.soft", facts.filter(Boolean).join(" · ")),
      ),
      h(
        "div.row",
        step("previous", "The span before", spans[place - 1]),
        this.#player.play && h("button.button.compact", { onclick: play, "data-key": "play" }, icon("play"), "Play"),
        step("next", "The next span", spans[place + 1]),
      ),
    );
    const choices = labelChoices(this.learner.labels, { [label]: 1 }, (name) => this.#teach(span, name));
    redraw(
      this.#choices,
      h("span.small.soft", choices.length ? "Teach it as:" : "Name a label below to teach it."),
      choices,
    );
  }

  /** The server holds what it heard under the span's id. A second label for that replaces the first. */
  #teach = singly(this.#choices, async (span, label) => {
    const group = new Group().name;
    await this.learner
      .ask("feedback", { id: span.id, group, origin: this.#recording.name, ...labelling(label) })
      .catch((error) => {
        throw error.status === 404
          ? new Error("The device no longer holds this span. Scan the recording again.")
          : error;
      });
    span.lessons = [...(span.lessons ?? []), { known: this.learner.labels.find(label), group }];
    await this.learner.refresh();
    say(`Taught ${describeLessons(this.learner, [label])}.`);
    this.draw();
  });
}
