// What the views share: choosing a learner, and keeping up with it.

import { complain, reporting } from "./dock.js";
import { h } from "./dom.js";
import { onEvent } from "./events.js";
import { icon, pebble } from "./icons.js";
import { Learner } from "./learner.js";
import { oneAtATime, sleep } from "./pace.js";
import { browser } from "./stored.js";
import { offerUndo } from "./undo.js";
import { quoted } from "./words.js";

export const NEW = "+";

/** `#/VIEW/LEARNER/PART`, as far as they are given. */
export function address(view, ...parts) {
  const spelled = parts.filter(Boolean).map((part, index) => (part === NEW && !index ? NEW : encodeURIComponent(part)));
  return ["#", view, ...spelled].join("/");
}

/** Open the present address afresh, or another in its place. */
export function reopen(instead) {
  if (instead) history.replaceState(null, "", instead);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** A view that has only one thing to say. */
export function message(mood, title, ...content) {
  return h("section.welcome", pebble(mood), h("h1", title), content);
}

export function nothingYet(title, lead) {
  return message(
    "asleep",
    title,
    h("p.lead", lead),
    h("a.button.primary", { href: address("teach") }, "Teach it something"),
  );
}

/**
 * Choose among a view's `entries`, and return links to them all, followed by what `show(entry)` gives.
 * The address decides. If it names none, the one used last is shown, and `empty()` if there are none.
 * `noun` says what an entry is. With `newTitle`, one more link leads to `empty()`, which then makes another.
 */
export async function among(view, entries, name, { noun, newTitle, show, empty }) {
  const recent = browser.recall("recent", []);
  const find = (wanted) => entries.find((entry) => entry.name === wanted);
  const entry = name ? find(name) : (recent.map(find).find(Boolean) ?? entries[0]);
  const isMissing = !entry && name && name !== NEW;
  const links = picker(view, entries, isMissing ? null : (entry?.name ?? NEW), newTitle);
  if (isMissing) {
    const onward = h("a.button.primary", { href: address(view, newTitle && NEW) }, newTitle ? "Make one" : "Go on");
    const lead = h("p.lead", "It may have been deleted, be of another kind, or be spelled otherwise.");
    return [links, message("unsure", `There is no ${noun} ${quoted(name)}`, lead, onward)];
  }
  if (!entry) return [links, await empty()];
  browser.keep("recent", [...new Set([entry.name, ...recent])].slice(0, 8));
  // A reload, or a step back, must come to this very learner.
  if (!name) history.replaceState(null, "", address(view, entry.name));
  if (entry.error) return [links, await damaged(entry)];
  return [links, await show(entry)];
}

async function damaged({ name, error }) {
  const { deleteButton } = await import("./inside/settings.js");
  return message(
    "unsure",
    "This learner cannot be opened",
    h("p.lead", error.message),
    deleteButton(Learner.named(name)),
  );
}

function picker(view, entries, current, newTitle) {
  const link = (name, drawing, text) =>
    h(
      "a.button.quiet.compact",
      { href: address(view, name), "aria-current": name === current && "true" },
      icon(drawing),
      h("bdi", text),
    );
  const element = h(
    "nav.picker",
    { "aria-label": "Learners" },
    entries.map(({ name, kind, task }) => link(name, task === "rank" ? "person" : (kind ?? "alarm"), name)),
    newTitle && link(NEW, "plus", newTitle),
  );
  // It gets its size when the view is shown, and another when a phone is turned.
  new ResizeObserver(() => {
    const open = element.querySelector("[aria-current]");
    if (open) element.scrollLeft = open.offsetLeft - (element.clientWidth - open.offsetWidth) / 2;
  }).observe(element);
  return entries.length > 0 && element;
}

/** Fetch a learner, and until `signal` aborts keep it up to date and its Undo button in the dock. */
export async function attend(name, signal) {
  const learner = Learner.named(name);

  function deletedElsewhere() {
    if (learner.isGone) return;
    Learner.discard(name);
    reopen();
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

/** Run `fetch` whenever the learner may have changed, at most twice a second. Resolves after a first run. */
export function keepFetching(learner, fetch, signal) {
  const run = oneAtATime(async () => signal.aborted || fetch());
  const again = oneAtATime(reporting(() => run().then(() => sleep(500))));
  learner.addEventListener("refreshed", again, { signal });
  return run();
}
