// A band of time with coloured spans on it, and the key to its colours.

import { grouped, h, svg } from "./dom.js";
import { percent } from "./words.js";

const WIDTH = 1000;
// However short a span is, it shows.
const NARROWEST = 3;

const look = ({ colour, state }) => ({ "data-colour": colour, "data-state": state });

/** The span at that time, or else the nearest. */
const nearest = (spans, time) => {
  const distance = ({ start, end }) => Math.max(start - time, time - end, 0);
  return spans.reduce((best, span) => (distance(span) < distance(best) ? span : best), spans[0]);
};

/**
 * `spans` are `{ start, end, colour, state }`, and lie between `from` and `to`. `describe(span)` is shown under the
 * pointer, and `choose(span)` called at a tap. Spans of one look are one path, so that thousands cost little.
 */
export function band(spans, from, to, { describe, choose }) {
  const x = (time) => (WIDTH * (Math.min(to, Math.max(from, time)) - from)) / (to - from || 1);
  const width = ({ start, end }) => x(end) - x(start);
  const stripe = (span) => {
    const shown = Math.max(NARROWEST, width(span));
    return `M${Math.min(x(span.start), WIDTH - shown).toFixed(1)} 0h${shown.toFixed(1)}v1h${-shown.toFixed(1)}z`;
  };
  // The rarest are drawn last, on top.
  const paths = [...grouped(spans, ({ colour, state }) => `${colour} ${state}`).values()]
    .map((alike) => [alike.reduce((sum, span) => sum + width(span), 0), alike])
    .sort(([a], [b]) => b - a)
    .map(([, alike]) => svg("path", { ...look(alike[0]), d: alike.map(stripe).join("") }));
  const under = ({ clientX }) => {
    const { left, width } = element.getBoundingClientRect();
    return nearest(spans, from + ((to - from) * (clientX - left)) / width);
  };
  const element = h(
    "div.band",
    spans.length
      ? { onpointermove: (event) => (element.title = describe(under(event))), onclick: (event) => choose(under(event)) }
      : {},
    svg("svg", { viewBox: `0 0 ${WIDTH} 1`, preserveAspectRatio: "none", "aria-hidden": "true" }, paths),
  );
  return element;
}

export const axis = (...marks) =>
  h(
    "div.axis.small.soft",
    marks.map((mark) => h("span", mark)),
  );

/** One line of a key: a colour, its `title`, and its `amount` in words. With `onclick` it is a filter. */
export function keyLine({ title, amount, share, isChosen, onclick, ...rest }) {
  const figures = [amount, share !== undefined && (share > 0 && share < 0.005 ? "<1%" : percent(share))];
  return h(
    "button.key-line",
    { ...look(rest), onclick, "aria-pressed": `${isChosen}`, "data-key": `key ${title}` },
    h("span.dot"),
    h("bdi", title),
    " ",
    h("span.soft", figures.filter(Boolean).join(" · ")),
  );
}
