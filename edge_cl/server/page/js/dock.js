// The dock at the foot of the page says what has just happened, and what went wrong.

import { fill, h } from "./dom.js";
import { iconButton } from "./icons.js";
import { sleep } from "./pace.js";

// The second tap of a double tap comes within this many ms.
const DOUBLE_TAP = 400;

const news = document.getElementById("news");
const problem = document.getElementById("problem");
let fading;

export function say(text) {
  clear();
  news.textContent = text;
  fading = setTimeout(() => news.replaceChildren(), 8000);
}

export function complain(error) {
  if (error.name === "AbortError" || problem.textContent === error.message) return;
  clear();
  problem.dataset.status = error.status;
  fill(problem, h("p", error.message), iconButton("close", "Dismiss", { onclick: clear }));
}

export function clear() {
  clearTimeout(fading);
  news.replaceChildren();
  problem.replaceChildren();
}

/** Withdraw a complaint that the server could not be reached. */
export function reconnected() {
  if (problem.dataset.status === "0") problem.replaceChildren();
}

/** Wrap an event handler so that its failure is shown. */
export function reporting(action) {
  return async (...values) => {
    try {
      await action(...values);
    } catch (error) {
      complain(error);
    }
  };
}

/**
 * Like `reporting`, for the buttons within `element`: one press counts at a time. For a moment after it they cannot be
 * hit, as the second half of a double tap would land on whatever has taken the place of what was tapped.
 */
export function singly(element, action) {
  return async (...values) => {
    if (element.dataset.press === "running") return;
    element.dataset.press = "running";
    await reporting(action)(...values);
    element.dataset.press = "settling";
    await sleep(DOUBLE_TAP);
    if (element.dataset.press === "settling") delete element.dataset.press;
  };
}
