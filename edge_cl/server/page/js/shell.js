// What the views share: choosing a learner, keeping up with it, its Undo button and its drift alarm.

import { complain, reporting, say } from "./dock.js";
import { fill, h } from "./dom.js";
import { onEvent } from "./events.js";
import { icon, pebble } from "./icons.js";
import { Learner } from "./learner.js";
import { oneAtATime, sleep } from "./pace.js";
import { keep, recall } from "./stored.js";
import { list, quoted } from "./words.js";

export const NEW = "+";

export function address(view, name) {
  return name ? `#/${view}/${name === NEW ? NEW : encodeURIComponent(name)}` : `#/${view}`;
}

/** Open the present address afresh. */
export function reopen() {
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** A view that has only one thing to say. */
export function message(mood, title, ...content) {
  return h("section.welcome", pebble(mood), h("h1", title), content);
}

/** Of `entries`, the one that the address names, else the one used last, else the first. */
export function pick(entries, name) {
  if (name === NEW) return undefined;
  const recent = recall("recent", []);
  const entry =
    [name, ...recent].map((each) => entries.find((entry) => entry.name === each)).find(Boolean) ?? entries[0];
  if (entry) keep("recent", [...new Set([entry.name, ...recent])].slice(0, 8));
  return entry;
}

/** Links to each of `entries` in this view, and with `newTitle` one that makes another. */
export function picker(view, entries, current, newTitle) {
  const link = (name, drawing, text) =>
    h(
      "a.button.quiet.compact",
      { href: address(view, name), "aria-current": name === current && "true" },
      icon(drawing),
      text,
    );
  const element = h(
    "nav.picker",
    { "aria-label": "Learners" },
    entries.map(({ name, kind, task }) => link(name, task === "rank" ? "person" : (kind ?? "alarm"), name)),
    newTitle && link(NEW, "plus", newTitle),
  );
  requestAnimationFrame(() =>
    element.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" }),
  );
  return entries.length > 0 && element;
}

/** Fetch a learner, and until `signal` aborts keep it up to date and its Undo button in the dock. */
export async function attend(name, signal) {
  const learner = Learner.named(name);

  function deletedElsewhere() {
    if (learner.isGone) return;
    Learner.discard(name);
    reopen();
    say(`${quoted(name)} has been deleted.`);
  }

  // A stream of lessons from elsewhere costs the device one status a second, and no more.
  const catchUp = oneAtATime(async () => {
    try {
      if (!signal.aborted) await learner.refresh();
    } catch (error) {
      if (signal.aborted) return;
      // A hidden tab hears no events, so this may be its first news of a deletion.
      if (error.status === 404) deletedElsewhere();
      else complain(error);
    }
    await sleep(1000);
  });
  onEvent("ready", catchUp, signal);
  const onChange = ({ verb }) => (verb === "delete" ? deletedElsewhere() : catchUp());
  onEvent("changed", (event) => event.learner === name && onChange(event), signal);

  // Listening comes first, or a change just after this answer would be missed.
  await learner.refresh();
  signal.throwIfAborted();
  document.title = `${name} · ${document.title}`;
  offerUndo(learner, signal);
  return learner;
}

function offerUndo(learner, signal) {
  // Quick presses wait their turn, as each must see the history that the one before has left.
  let turn = Promise.resolve();
  const undo = () => (turn = turn.then(reporting(async () => say(await learner.undo()))));
  const button = document.getElementById("undo");
  button.addEventListener("click", undo, { signal });
  learner.follow((status) => (button.disabled = !status.undoable), signal);
  signal.addEventListener("abort", () => (button.disabled = true));

  function onKey(event) {
    const isUndo = event.key === "z" && (event.ctrlKey || event.metaKey) && !event.shiftKey && !event.repeat;
    if (isUndo && !event.target.closest("input, textarea, dialog")) button.click();
  }
  addEventListener("keydown", onKey, { signal });
}

/** A banner that is there while a drift alarm waits for an answer. */
export function alarmBanner(learner, signal) {
  const banner = h("div.banner", { role: "alert" });
  const answer = (title, verb, body, news) =>
    h("button.button.compact", { onclick: reporting(() => learner.change(verb, body).then(() => say(news))) }, title);
  let shown;

  learner.follow(({ alarm, held }) => {
    banner.hidden = !alarm;
    if (!alarm || shown === (shown = JSON.stringify([alarm, held]))) return;
    const rolledBack = alarm.action === "rollback";
    const about = alarm.labels.length ? ` about ${list(alarm.labels.slice(0, 5).map(quoted))}` : "";
    fill(
      banner,
      icon("alarm"),
      h(
        "p",
        h("strong", held ? "Lessons are on hold. " : "Have you changed your mind? "),
        `Recent lessons contradict what it knew${about}.`,
        rolledBack && " It has gone back to before they began.",
      ),
      answer(held ? "Resume learning" : "Yes, keep them", "resume", {}, "It goes on learning."),
      !rolledBack &&
        answer("Go back to before", "rollback", { name: alarm.snapshot }, "Rolled back to before those lessons."),
    );
  }, signal);
  return banner;
}
