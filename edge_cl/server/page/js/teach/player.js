// Plays a sound file, or a span of it. The browser reads only what it plays, however long the file is.

import { complain } from "../dock.js";
import { h } from "../dom.js";
import { sleep } from "../pace.js";

/** Resolves to its length in seconds, or to 0 if the browser cannot tell. A phone may not look until it is played. */
export async function lengthOf(file) {
  const src = URL.createObjectURL(file);
  const audio = h("audio", { src, preload: "metadata" });
  await Promise.race([new Promise((resolve) => (audio.onloadedmetadata = audio.onerror = resolve)), sleep(5000)]);
  const { duration } = audio;
  audio.removeAttribute("src");
  URL.revokeObjectURL(src);
  return Number.isFinite(duration) ? duration : 0;
}

/** Returns an `element`, `show(span)` and `play(span)`, which serve until `signal` aborts. */
export function soundPlayer(file, signal) {
  const src = URL.createObjectURL(file);
  const element = h("audio", { src, controls: true, preload: "metadata", "aria-label": "The recording" });
  let until = Infinity;
  element.addEventListener("timeupdate", () => element.currentTime >= until && element.pause());
  // Whoever presses its own button goes on past the span.
  element.addEventListener("pause", () => element.paused && (until = Infinity));
  signal.addEventListener("abort", () => {
    element.pause();
    URL.revokeObjectURL(src);
  });

  function show({ start }) {
    element.pause();
    element.currentTime = start;
  }

  function play({ start, end }) {
    element.currentTime = start;
    until = end;
    element.play().catch((error) => error.name === "AbortError" || complain(new Error("This browser cannot play it.")));
  }

  return { element, show, play };
}
