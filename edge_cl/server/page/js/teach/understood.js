// Shows what the server understood of dropped files, with the other ways to read them, before anything is taught.

import { ask } from "../dialog.js";
import { fill, h } from "../dom.js";
import { NOUNS, count, requote } from "../words.js";

// Fewer lessons than this are taught unasked, if it is clear how.
const MANY = 20;
const LISTED = 5;

/** The server's remedies are options of the command line, so the page gives its own. */
function howToDrop({ status, isOfNumbers }) {
  const samples = `${NOUNS[status.kind]}s`;
  return isOfNumbers
    ? `It takes ${samples} in folders that are named after their numbers, or a table with a column of them.`
    : `It takes ${samples} that you drop on a label, folders that are named after their labels, or a table with a column of labels.`;
}

function report(learner, { summary, labels, lessons, complete, total, skipped, problem, choices }) {
  if (problem) return [h("p.hint.warning", requote(problem)), !choices.length && h("p.small.soft", howToDrop(learner))];
  const known = learner.labels;
  const tag = ([name, amount]) => h("li.tag", { "data-colour": known.colour(name) }, h("bdi", name), ` · ${amount}`);
  const line = (text) => h("li", h("p", requote(text)));
  const part = `${total ? `About ${count(total, "lesson")}. ` : ""}It has looked at the first ${lessons}.`;
  const left = skipped.slice(0, LISTED).map(({ origin, reason }) => `${origin}: ${reason}`);
  if (skipped.length > LISTED) left.push(`And ${skipped.length - LISTED} more.`);
  return [
    h("p", h("strong", complete ? count(lessons, "lesson") : part)),
    h("ul.tags.scrolling", { "aria-label": "Labels" }, Object.entries(labels).map(tag)),
    h("ul.stack.tight.small.soft", summary.map(line)),
    left.length > 0 && [h("h3.small", "It will skip"), h("ul.stack.tight.small.soft", left.map(line))],
  ];
}

/** Resolves to the options to teach with, or to null. `preview(options)` asks the server what it understands. */
export async function agree(learner, preview, options, isStopped) {
  let understood = await preview(options);
  if (isStopped()) return null;
  // Folders that were dropped on one label may have been meant as labels of their own.
  const isInDoubt = options.label && understood.choices.some((choice) => choice.options.label_level);
  if (!understood.problem && !isInDoubt && understood.complete && understood.lessons < MANY) return options;
  const element = h("div.stack.tight.understood", { "aria-live": "polite" });
  const before = [];

  async function reread(next, remember) {
    setBusy(true);
    try {
      const answer = await preview(next);
      if (remember) before.push(options);
      else before.pop();
      [options, understood] = [next, answer];
      draw();
    } catch (error) {
      draw(error.message);
    }
    element.querySelector("button")?.focus();
  }

  /** What is agreed to must be what is shown. */
  function setBusy(isBusy) {
    for (const button of element.querySelectorAll("button")) button.disabled = isBusy;
    element.closest("form").querySelector(".primary").disabled = isBusy || Boolean(understood.problem);
  }

  function draw(mistake) {
    const way = (title, onclick) => h("button.button.compact.way", { type: "button", onclick }, title);
    const ways = understood.choices.map((choice) =>
      way(requote(choice.title), () => reread({ ...options, ...choice.options }, true)),
    );
    if (before.length) ways.push(way("As before", () => reread(before.at(-1), false)));
    const title = understood.problem ? "Read them this way" : "Or read them another way";
    fill(
      element,
      report(learner, understood),
      ways.length > 0 && [h("h3.small", title), h("div.row", ways)],
      mistake && h("p.mistake", mistake),
    );
    setBusy(false);
  }

  const asking = ask({ title: "What it makes of these files", more: element, confirm: "Teach" });
  draw();
  return (await asking) ? options : null;
}
