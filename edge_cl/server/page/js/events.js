// The server's event stream. It is read with fetch, as EventSource cannot send the token.

import { PATIENCE, linesOf, send } from "./api.js";
import { sleep, visible } from "./pace.js";

// The server writes at least every 20 seconds.
const LONGEST_SILENCE = 45_000;

const events = new EventTarget();

/** Call `listener` with each event of that type, until `signal` aborts. */
export function onEvent(type, listener, signal) {
  events.addEventListener(type, (event) => listener(event.detail), { signal });
}

/** Stay connected while the tab can be seen. The server says "ready" at each new connection. */
export async function listen() {
  for (let pause = 1000; ; pause = Math.min(2 * pause, 15_000)) {
    await visible();
    const ending = new AbortController();
    const end = () => ending.abort();
    let silence = setTimeout(end, LONGEST_SILENCE);
    const heard = () => {
      pause = 500;
      clearTimeout(silence);
      silence = setTimeout(end, LONGEST_SILENCE);
    };
    document.addEventListener("visibilitychange", end, { signal: ending.signal });
    const read = (response) => dispatchAll(response, heard);
    // The views report a server that has gone; all there is to do here is to try again.
    await send("GET", "/v1/events", { signal: ending.signal, patience: PATIENCE.LONG, read }).catch(() => {});
    if (!ending.signal.aborted) await sleep(pause);
    clearTimeout(silence);
    end();
  }
}

async function dispatchAll(response, heard) {
  for await (const line of linesOf(response)) {
    heard();
    if (!line.startsWith("data:")) continue;
    const detail = JSON.parse(line.slice("data:".length));
    events.dispatchEvent(new CustomEvent(detail.type, { detail }));
  }
}
