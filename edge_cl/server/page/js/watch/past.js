// A watch's history: a band of time for each part of the frame, and the latest changes of the one in hand.

import { get, getFile } from "../api.js";
import { reporting } from "../dock.js";
import { fill, h, select } from "../dom.js";
import { onEvent } from "../events.js";
import { save } from "../files.js";
import { icon } from "../icons.js";
import { oneAtATime, repeat, sleep } from "../pace.js";
import { answerColour, answerTitle } from "../verdict.js";
import { duration, when } from "../words.js";

const RANGES = [
  [3600, "Last hour"],
  [86_400, "Last 24 hours"],
  [604_800, "Last 7 days"],
];
const STATES = { quiet: "Quiet", unavailable: "Unavailable", off: "Not watched" };
const LISTED = 100;

export class Past {
  #range = select(RANGES, { "aria-label": "How far back", onchange: () => this.#fetch() });
  #bands = h("div.bands");
  #changes = h("ol.scrolling.changes", { tabindex: 0, "aria-label": "Changes, newest first" });
  #note = h("p.small.soft");
  #region = null;
  #shown = null;

  constructor(path, learner, signal) {
    Object.assign(this, { path, learner, signal });
    this.#range.value = RANGES[1][0];
    const download = async () => {
      const { blob } = await getFile(`${path}/history`, { query: { format: "csv" } });
      save(blob, `${learner.name}-history.csv`);
    };
    const csv = h("button.button.compact", { onclick: reporting(download) }, icon("download"), "CSV");
    this.element = h(
      "section.card.stack.past",
      h("div.row.apart", h("h2", "History"), h("div.row", this.#range, csv)),
      this.#bands,
      this.#note,
      this.#changes,
    );
    // Many regions change often, and each change is an event.
    const soon = oneAtATime(() => this.#fetch().then(() => sleep(2000)));
    onEvent("watch", (event) => event.learner === learner.name && soon(), signal);
    repeat(soon, { interval: 30_000, signal });
  }

  /** List the changes of that region, or with null of the frame. */
  focus(region) {
    if (region === this.#region) return;
    this.#region = region;
    if (this.#shown) this.#draw();
  }

  #fetch = oneAtATime(async () => {
    if (this.signal.aborted) return;
    const since = Date.now() / 1000 - this.#range.value;
    try {
      this.#shown = { since, ...(await get(`${this.path}/history`, { query: { since }, signal: this.signal })) };
      this.#draw();
    } catch (error) {
      this.#note.textContent = error.message;
    }
  });

  #title({ state, label }) {
    return STATES[state] ?? answerTitle(this.learner.labels, state === "label" ? label : null);
  }

  #draw() {
    const { spans, since, more } = this.#shown;
    const now = Math.max(Date.now() / 1000, spans.at(-1)?.start ?? 0);
    // The band starts where the history does, so that a new watch's first minutes can be seen.
    const first = Math.max(since, spans[0]?.start ?? since);
    const share = (time) => `${(100 * (Math.max(first, time) - first)) / (now - first || 1)}%`;
    const look = (span) => ({
      "data-colour": span.state in STATES ? "none" : answerColour(this.learner.labels, span.label),
      "data-state": span.state,
    });
    const lasted = ({ start, end }) => (end === null ? "until now" : `for ${duration(end - start)}`);

    const stripe = (span) => {
      const element = h("span", { ...look(span), title: `${this.#title(span)}: ${when(span.start)}, ${lasted(span)}` });
      element.classList.toggle("brief", (span.end ?? now) - span.start < (now - first) / 100);
      element.style.left = share(span.start);
      element.style.right = `calc(100% - ${share(span.end ?? now)})`;
      return element;
    };
    const line = (span) =>
      h(
        "li.change",
        look(span),
        h("span.dot"),
        h("p", h("strong", h("bdi", this.#title(span))), span.problem && h("span.small.soft", ` ${span.problem}`)),
        h("span.small.soft", `${when(span.start)}, ${lasted(span)}`),
      );
    const parts = Map.groupBy(spans, ({ region }) => region);
    const bands = [...parts]
      .sort(([a], [b]) => (a ?? "").localeCompare(b ?? "", "en", { numeric: true }))
      .map(([region, own]) => [h("bdi.small", region ?? (parts.size > 1 && "Frame")), h("div.band", own.map(stripe))]);
    const axis = [h("span.axis"), h("div.axis.row.apart.small.soft", h("span", when(first)), h("span", "now"))];
    fill(this.#bands, bands, bands.length > 0 && axis);
    fill(this.#changes, (parts.get(this.#region) ?? []).slice(-LISTED).reverse().map(line));
    const notes = [
      !spans.length && "Nothing has happened yet.",
      more && "Only the latest changes are shown.",
      this.#region && `The changes of ${this.#region}:`,
    ];
    this.#note.textContent = notes.filter(Boolean).join(" ");
  }
}
