// The page's drawings: line icons on a grid of 24, and the pebble.

import { h, svg } from "./dom.js";

const PATHS = {
  alarm: "M12 4 2.5 20h19zM12 10v4.5M12 17.3v.2",
  check: "m5 12.5 4.5 4.5L19 7.5",
  close: "m6 6 12 12M18 6 6 18",
  crop: "M7 2v15h15M2 7h15v15",
  dislike: "M7 14V4H3v10zm0 0 4 7c2 0 3-1.5 2.5-3.5L13 15h5.5c1.5 0 2.5-1.3 2.2-2.7l-1.4-6.5C19 4.7 18.2 4 17 4H7",
  download: "M12 4v11M7.5 10.5 12 15l4.5-4.5M4 15v3a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-3",
  feed: "M4 6h16M4 12h12M4 18h7",
  folder: "M3 7a2 2 0 0 1 2-2h4l2 2.5h8a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z",
  hint: "M9.5 21h5M9 17.5C9 14.5 6 14 6 9.5a6 6 0 0 1 12 0c0 4.5-3 5-3 8z",
  inside: "M4 4v16h16M8 15l4-5 3 2.5L20 6",
  join: "M4 5c7 0 4 7 10 7h6M4 19c7 0 4-7 10-7M16.5 8.5 20 12l-3.5 3.5",
  lessons: "M4 4h6.5v6.5H4zM13.5 4H20v6.5h-6.5zM4 13.5h6.5V20H4zM13.5 13.5H20V20h-6.5z",
  like: "M7 10v10H3V10zm0 0 4-7c2 0 3 1.5 2.5 3.5L13 9h5.5c1.5 0 2.5 1.3 2.2 2.7l-1.4 6.5C19 19.3 18.2 20 17 20H7",
  motion: "M2 12h4l3-8 6 16 3-8h4",
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M4.5 20.5c1-7 14-7 15 0",
  picture:
    "M3 9a2 2 0 0 1 2-2h2.5L9 4.5h6L16.5 7H19a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2zm9 .5a3.2 3.2 0 1 0 0 6.4 3.2 3.2 0 0 0 0-6.4",
  minus: "M5 12h14",
  next: "m9 5 7 7-7 7",
  play: "M7 4.5v15L19 12z",
  previous: "m15 5-7 7 7 7",
  enlarge: "M14 4h6v6M10 20H4v-6M20 4l-6.5 6.5M4 20l6.5-6.5",
  redo: "m16 4 4 4.5-4 4.5M20 8.5H10a5.5 5.5 0 0 0 0 11h4",
  plus: "M12 5v14M5 12h14",
  protect: "M12 3 5 6v5.5c0 4.5 3 7.8 7 9.5 4-1.7 7-5 7-9.5V6z",
  regions: "M3 5h8v9H3zM14 10h7v9h-7z",
  rename: "m4 20 1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
  row: "M4 5h16v14H4zM4 10h16M10 5v14",
  snapshot: "M6 21V4h12l-3 4.5 3 4.5H6",
  sound: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21",
  swap: "M4 9h15l-4-4M20 15H5l4 4",
  teach: "M12 21v-9m0 2C6.5 14 4 11 4 7c5 0 8 2 8 7m0-3c0-4.5 3-7 8-7 0 4.5-3 7-8 7",
  text: "M4 7a2 2 0 0 1 2-2h12a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2h-7l-4 3.5V17H6a2 2 0 0 1-2-2zM8 9.5h8M8 12.5h5",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  undo: "M8 4 4 8.5 8 13M4 8.5h10a5.5 5.5 0 0 1 0 11h-4",
  upload: "M12 15V4M7.5 8.5 12 4l4.5 4.5M4 15v3a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-3",
  vector: "M8 4H5v16h3M16 4h3v16h-3M10 12h.1M14 12h.1",
  watch: "M2 12c4.5-9 15.5-9 20 0-4.5 9-15.5 9-20 0m10-3a3 3 0 1 0 0 6 3 3 0 0 0 0-6",
};

const MOODS = {
  asleep: { eyes: "M19 32q4 3.5 8 0M37 32q4 3.5 8 0", mouth: "M30 43h4" },
  waiting: { eyes: "M23 28v4M41 28v4", mouth: "M28 42h8" },
  unsure: { eyes: "M26 25v3M44 25v3", mouth: "M27 43q3-3 6-1t6-2" },
  sure: { eyes: "M23 28v4M41 28v4", mouth: "M26 41q6 6 12 0" },
};

export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}

/** A round button that shows only an icon, and says `label` to screen readers and on hover. */
export function iconButton(name, label, attributes) {
  return h(
    "button.button.quiet.round",
    { type: "button", "aria-label": label, title: label, ...attributes },
    icon(name),
  );
}

export function pebble(mood) {
  const element = svg(
    "svg.pebble",
    { viewBox: "0 0 64 64", "aria-hidden": "true" },
    svg("path.body", { d: "M33 7c17 0 28 13 28 29 0 14-11 21-29 21S3 50 3 37C3 21 15 7 33 7z" }),
    svg("path.eyes"),
    svg("path.mouth"),
  );
  setMood(element, mood);
  return element;
}

export function setMood(element, mood) {
  element.dataset.mood = mood;
  for (const [part, d] of Object.entries(MOODS[mood])) element.querySelector(`.${part}`).setAttribute("d", d);
}
