// Keeps the page gentle on a small board.

/** For this many ms a live sample that was taught stays, so that a second tap can put a wrong one right. */
export const SECOND_THOUGHTS = 2500;

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** A signal that aborts with the first of these. Safari has `AbortSignal.any` only from 17.4. */
export function either(...signals) {
  const first = new AbortController();
  for (const signal of signals) {
    if (signal.aborted) first.abort(signal.reason);
    signal.addEventListener("abort", () => first.abort(signal.reason), { signal: first.signal });
  }
  return first.signal;
}

/** Resolves once the tab can be seen. */
export async function visible() {
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}

/**
 * Call `step` about every `interval` ms until `signal` aborts: never twice at once, and never in a hidden tab.
 * It rests at least as long as a step took, so a slow board is left idle half of the time, and longer after a failure.
 */
export async function repeat(step, { interval, signal, onError }) {
  for (await visible(); !signal.aborted; await visible()) {
    const start = performance.now();
    try {
      await step();
    } catch (error) {
      if (!signal.aborted) onError(error);
      await sleep(3000);
    }
    const took = performance.now() - start;
    await sleep(Math.max(interval - took, Math.min(took, 2000)));
  }
}

/** Wrap `task` so that calls during a run share one further run. Each caller gets a run that began after its call. */
export function oneAtATime(task) {
  let running = Promise.resolve();
  let next = null;
  const start = () => {
    next = null;
    running = task();
    return running;
  };
  return () => (next ??= running.then(start, start));
}
