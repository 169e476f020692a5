// What the views share: choosing a learner, and keeping up with it.

import { NEW, address, reopen } from "./address.js";
import { deleteButton } from "./delete.js";
import { complain, reporting } from "./dock.js";
import { h, redraw } from "./dom.js";
import { onEvent } from "./events.js";
import { icon, pebble } from "./icons.js";
import { Learner } from "./learner.js";
import { oneAtATime, sleep } from "./pace.js";
import { browser } from "./stored.js";
import { offerUndo } from "./undo.js";
import { quoted } from "./words.js";

const COMINGS_AND_GOINGS = ["create", "restore", "delete"];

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
 * Choose among the entries that `list()` resolves to, and return links to them all, followed by what `show(entry)`
 * gives. The address decides. If it names none, the one used last is shown, and `empty()` if there are none.
 * `noun` says what an entry is. With `newTitle`, one more link leads to `empty()`, which then makes another.
 */
export async function among(view, name, signal, { list, noun, newTitle, show, empty }) {
  const entries = await list();
  signal.throwIfAborted();
  const recent = browser.recall("recent", []);
  const find = (wanted) => entries.find((entry) => entry.name === wanted);
  const entry = name ? find(name) : (recent.map(find).find(Boolean) ?? entries[0]);
  const isMissing = !entry && name && name !== NEW;
  const current = isMissing ? null : (entry?.name ?? NEW);
  const links = picker(view, entries, { list, current, newTitle, signal });
  if (isMissing) {
    const onward = h("a.button.primary", { href: address(view, newTitle && NEW) }, newTitle ? "Make one" : "Go on");
    const lead = h("p.lead", "It may have been deleted, be of another kind, or be spelled otherwise.");
    return [links, message("unsure", `There is no ${noun} ${quoted(name)}`, lead, onward)];
  }
  if (!entry) return [links, await empty()];
  browser.keep("recent", [...new Set([entry.name, ...recent])].slice(0, 8));
  // A reload, or a step back, must come to this very learner.
  if (!name) history.replaceState(null, "", address(view, entry.name));
  if (entry.error) return [links, damaged(entry)];
  return [links, await show(entry)];
}

function damaged({ name, error }) {
  return message(
    "unsure",
    "This learner cannot be opened",
    h("p.lead", error.message),
    deleteButton(Learner.named(name)),
  );
}

/** The links, which follow what is made and deleted elsewhere. */
function picker(view, entries, { list, current, newTitle, signal }) {
  const link = (name, drawing, text) =>
    h(
      "a.button.quiet.compact",
      { href: address(view, name), "aria-current": name === current && "true", "data-key": name },
      icon(drawing),
      h("bdi", text),
    );
  const strip = h("div.strip");
  const element = h("nav.picker", { "aria-label": "Learners" }, strip, newTitle && link(NEW, "plus", newTitle));
  let names = null;

  function draw(entries) {
    if (`${names}` === `${(names = entries.map(({ name }) => name))}`) return;
    element.hidden = !entries.length;
    redraw(
      strip,
      entries.map(({ name, kind, task }) => link(name, task === "rank" ? "person" : (kind ?? "alarm"), name)),
    );
  }

  // The view itself says if the device has gone.
  const update = oneAtATime(() => signal.aborted || list().then(draw, () => {}));
  onEvent("ready", update, signal);
  onEvent("changed", ({ verb }) => COMINGS_AND_GOINGS.includes(verb) && update(), signal);
  if (view === "watch")
    onEvent("watch", (event) => (!names.includes(event.learner) || !event.available) && update(), signal);
  // It gets its size when the view is shown, and another when a phone is turned.
  new ResizeObserver(() => {
    const open = strip.querySelector("[aria-current]");
    if (open) strip.scrollLeft = open.offsetLeft - (strip.clientWidth - open.offsetWidth) / 2;
  }).observe(strip);
  draw(entries);
  return element;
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
