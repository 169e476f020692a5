// The server's event stream. It is read with fetch, as EventSource cannot send the token.

import { send } from "./api.js";
import { sleep, visible } from "./pace.js";

const events = new EventTarget();

/** Call `listener` with each event of that type, until `signal` aborts. */
export function onEvent(type, listener, signal) {
  events.addEventListener(type, (event) => listener(event.detail), { signal });
}

/** Stay connected while the tab can be seen. The server says "ready" at each new connection. */
export async function listen() {
  for (let pause = 1000; ; pause = Math.min(2 * pause, 15_000)) {
    await visible();
    const hiding = new AbortController();
    document.addEventListener("visibilitychange", () => hiding.abort(), { signal: hiding.signal });
    try {
      const response = await send("GET", "/v1/events", { signal: hiding.signal });
      pause = 500;
      await dispatchAll(response.body.pipeThrough(new TextDecoderStream()).getReader());
    } catch {
      // The views report a server that has gone; all there is to do here is to try again.
    }
    if (!hiding.signal.aborted) await sleep(pause);
    hiding.abort();
  }
}

async function dispatchAll(reader) {
  let unfinished = "";
  for (let chunk; !(chunk = await reader.read()).done;) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    for (const line of lines.filter((each) => each.startsWith("data:"))) {
      const detail = JSON.parse(line.slice("data:".length));
      events.dispatchEvent(new CustomEvent(detail.type, { detail }));
    }
  }
}
