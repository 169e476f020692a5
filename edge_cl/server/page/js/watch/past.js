// A watch's history over any range: a band of time for each part of the frame, and for the part in hand its totals
// and its changes. Whatever is left out, it says so.

import { PATIENCE, get, getFile } from "../api.js";
import { axis, band, keyLine } from "../band.js";
import { reporting } from "../dock.js";
import { fill, grouped, h, redraw, select, write } from "../dom.js";
import { onEvent } from "../events.js";
import { save } from "../files.js";
import { icon } from "../icons.js";
import { oneAtATime, repeat, sleep } from "../pace.js";
import { count, duration, quoted, requote, when } from "../words.js";
import { conditionOf } from "./conditions.js";
import { seriesChart } from "./series.js";

const RANGES = [
  [3600, "Last hour"],
  [86_400, "Last 24 hours"],
  [604_800, "Last 7 days"],
  [2_592_000, "Last 30 days"],
  ["all", "All that is kept"],
  ["between", "From … to …"],
];
// How many changes are listed at first, and the most that the server lists.
const [PAGE, MOST] = [100, 20_000];

/** The value of a field of date and time, which is local. */
const localTime = (time) => new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 16);

export class Past {
  #range = select(RANGES, { "aria-label": "How far back", onchange: () => this.#restart() });
  #ends = [-86_400_000, 60_000].map((offset) =>
    h("input.field", {
      type: "datetime-local",
      value: localTime(Date.now() + offset),
      onchange: () => this.#restart(),
    }),
  );
  #between = h(
    "div.between",
    { hidden: true },
    h("label.labelled", "From", this.#ends[0]),
    h("label.labelled", "To", this.#ends[1]),
  );
  #chart = h("div");
  #bands = h("div.bands");
  #note = h("p.small.soft");
  #subject = h("h3.small");
  #key = h("div.key", { role: "group", "aria-label": "Totals. Choose one to list only its changes" });
  #changes = h("ol.scrolling.changes", { tabindex: 0, "aria-label": "Changes, newest first" });
  #listed = h("span.small.soft");
  #more = h("button.button.compact", { hidden: true, onclick: () => this.#lengthen() }, "Show more");
  #region = null;
  /** The `{ state, label }` of the changes that are listed, or null for all. */
  #filter = null;
  #length = PAGE;

  /** `watch()` gives the watch's state, and `choose` gets the name of a region whose band is tapped. */
  constructor(path, learner, { watch, choose }, signal) {
    Object.assign(this, { path, learner, watch, choose, signal });
    this.#range.value = RANGES[1][0];
    const download = async () => {
      const query = { ...this.#period(), format: "csv" };
      save((await getFile(`${path}/history`, { query, patience: PATIENCE.SLOW })).blob, `${learner.name}-history.csv`);
    };
    const csv = h(
      "button.button.compact",
      { onclick: reporting(download), title: "Every change in this range" },
      icon("download"),
      "CSV",
    );
    this.element = h(
      "section.card.stack.past",
      h("div.row.apart", h("h2", "History"), h("div.row", this.#range, csv)),
      this.#between,
      this.#chart,
      this.#bands,
      this.#note,
      this.#subject,
      this.#key,
      this.#changes,
      h("div.row.apart", this.#listed, this.#more),
    );
    // Many regions change often, and each change is an event. A long history is asked for less often.
    const soon = oneAtATime(async () => sleep(2000 + 2 * (await this.#fetch())));
    onEvent("watch", (event) => event.learner === learner.name && soon(), signal);
    learner.addEventListener("status", soon, { signal });
    repeat(soon, { interval: 30_000, signal });
  }

  /** List the changes of that region, or with null of the frame. */
  focus(region) {
    if (region !== this.#region) this.#list(region, null);
  }

  #list(region, filter) {
    [this.#region, this.#filter] = [region, filter];
    this.#restart();
  }

  #restart() {
    this.#between.hidden = this.#range.value !== "between";
    this.#length = PAGE;
    this.#fetch();
  }

  #lengthen() {
    this.#length = Math.min(MOST, 4 * this.#length);
    this.#fetch();
  }

  #period() {
    const { value } = this.#range;
    if (value !== "between") return value === "all" ? {} : { since: Date.now() / 1000 - value };
    const [since, until] = this.#ends.map((field) => (field.value ? new Date(field.value) / 1000 : null));
    return { since, until };
  }

  /** Resolves to how many spans came. */
  #fetch = oneAtATime(async () => {
    if (this.signal.aborted) return 0;
    const period = this.#period();
    const [region, filter] = [this.#region, this.#filter];
    const ask = (query) => get(`${this.path}/history`, { query: { ...period, ...query }, signal: this.signal });
    try {
      if (period.until && period.since >= period.until) throw new Error("That range ends before it begins.");
      const all = await ask({});
      const own = await ask({ ...filter, region: region ?? "", limit: this.#length });
      this.#drawOverview(all, period, region);
      this.#drawTotals(all.totals, region, filter);
      this.#drawChanges(own);
      return all.spans.length;
    } catch (error) {
      write(this.#note, error.message);
      return 0;
    }
  });

  #condition = (span) => conditionOf(span, this.watch(), this.learner.labels);

  #drawOverview({ spans, more, oldest, totals, series }, { since, until }, inHand) {
    const now = Math.max(Date.now() / 1000, spans.at(-1)?.start ?? 0);
    const to = Math.min(until ?? now, now);
    // The bands start where the history does, so that a new watch's first minutes can be seen.
    const from = Math.min(to, Math.max(since ?? 0, oldest ?? to));
    const parts = grouped(spans, ({ region }) => region);
    const regions = [...new Set(totals.map(({ region }) => region))].sort((a, b) =>
      (a ?? "").localeCompare(b ?? "", "en", { numeric: true }),
    );
    const bands = regions.map((region) => {
      const stripes = (parts.get(region) ?? []).map((span) => ({
        span,
        start: span.start,
        end: span.end ?? now,
        ...this.#condition(span),
      }));
      const describe = ({ title, span }) => `${title}: ${timesOf(span)}`;
      return [
        h(
          "bdi.small",
          { "aria-current": regions.length > 1 && region === inHand && "true" },
          region ?? (regions.length > 1 && "Frame"),
        ),
        band(stripes, from, to, { describe, choose: () => this.choose(region) }),
      ];
    });
    const marks = [h("span.axis"), axis(when(from), to === now ? "now" : when(to))];
    const points = series.find(({ region }) => region === inHand)?.points;
    fill(this.#chart, points && seriesChart(points, from, to, this.watch()));
    const { scrollTop } = this.#bands;
    fill(this.#bands, bands, bands.length > 0 && marks).scrollTop = scrollTop;
    const notes = [
      this.#bands.scrollHeight > this.#bands.clientHeight && `Scroll the bands to see all ${regions.length}.`,
      !spans.length && "Nothing happened in this time.",
      spans.length > 0 && since != null && oldest > since && `Its history begins at ${when(oldest)}.`,
      more &&
        `The bands show the last ${count(spans.length, "change")}, from ${when(spans[0].start)}. The totals and the CSV have them all.`,
    ];
    write(this.#note, notes.filter(Boolean).join(" "));
  }

  #drawTotals(totals, region, filter) {
    const own = totals.filter((total) => total.region === region).sort((a, b) => b.seconds - a.seconds);
    const whole = own.reduce((sum, { seconds }) => sum + seconds, 0);
    const line = ({ state, label, seconds, spans }) => {
      const isChosen = filter?.state === state && filter.label === label;
      return keyLine({
        ...this.#condition({ state, label }),
        amount: `${duration(seconds)} · ${spans.toLocaleString("en")}×`,
        share: seconds / (whole || 1),
        isChosen,
        onclick: () => this.#list(region, isChosen ? null : { state, label }),
      });
    };
    write(this.#subject, region === null ? "" : `Totals and changes of ${quoted(region)}`);
    redraw(this.#key, own.map(line));
  }

  #drawChanges({ spans, more, count: amount }) {
    const line = (span) => {
      const { title, colour, state } = this.#condition(span);
      return h(
        "li.change",
        { "data-colour": colour, "data-state": state },
        h("span.dot"),
        h("strong", h("bdi", title)),
        h("span.small.soft", timesOf(span)),
        span.problem && h("p.small.soft", requote(span.problem)),
      );
    };
    const { scrollTop } = this.#changes;
    fill(this.#changes, spans.toReversed().map(line)).scrollTop = scrollTop;
    write(
      this.#listed,
      more ? `The newest ${spans.length.toLocaleString("en")} of ${count(amount, "change")}` : count(amount, "change"),
    );
    this.#more.hidden = !more || this.#length === MOST;
  }
}

const timesOf = ({ start, end }) => `${when(start)}, ${end === null ? "until now" : `for ${duration(end - start)}`}`;
