// The dock at the foot of the page says what has just happened, and what went wrong.

import { fill, h } from "./dom.js";
import { iconButton } from "./icons.js";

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
