// Shows the view that the address names: #/VIEW, #/VIEW/LEARNER, or #/VIEW/+ to make a new learner.

import { address } from "./address.js";
import { access, checkAccess, device, get, tryToken, unreachable } from "./api.js";
import { closeDialogs } from "./dialog.js";
import { clear, reconnected } from "./dock.js";
import { fill, h } from "./dom.js";
import { listen, onEvent } from "./events.js";
import { icon } from "./icons.js";
import { message } from "./shell.js";
import { tokenPrompt } from "./token.js";

const VIEWS = new Map([
  ["teach", "Teach"],
  ["watch", "Watch"],
  ["feed", "Feed"],
  ["lessons", "Lessons"],
  ["inside", "Inside"],
]);
const main = document.getElementById("main");
const links = new Map([...VIEWS].map(([view, title]) => [view, h("a", { href: address(view) }, icon(view), title)]));
let leaving = new AbortController();
let listening;
let wrongTokenInAddress = false;

/** Stop the view that is shown, with its camera, questions and requests. */
function leave() {
  leaving.abort();
  leaving = new AbortController();
  closeDialogs();
  clear();
}

async function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (!token) return;
  wrongTokenInAddress = !(await tryToken(token.trim()));
  history.replaceState(null, "", location.pathname);
}

/** A device that watches something, or runs in Home Assistant, opens on Watch, and any other on Teach. */
async function readAddress() {
  // Unlike decodeURIComponent, this takes a stray % as it is.
  const decode = (part) => new URLSearchParams(`part=${part.replace(/[+&]/g, encodeURIComponent)}`).get("part");
  const [, view, ...parts] = location.hash.split("/").map(decode);
  if (VIEWS.has(view)) return [view, ...parts];
  return [device.home_assistant || (await get("/v1/watches")).watches.length ? "watch" : "teach"];
}

async function openView(signal) {
  await takeToken();
  if (!listening) await checkAccess();
  signal.throwIfAborted();
  const [view, name = "", part] = await readAddress();
  const { open } = await import(`./${view}/view.js`).catch(unreachable);
  signal.throwIfAborted();
  for (const [each, link] of links) link.ariaCurrent = each === view ? "page" : null;
  document.title = `${VIEWS.get(view)} · edge-cl`;
  return open(name, signal, part);
}

async function show() {
  leave();
  wrongTokenInAddress = false;
  const { signal } = leaving;
  const slow = setTimeout(() => signal.aborted || fill(main, message("asleep", "One moment…")), 600);
  let content;
  try {
    content = await openView(signal);
    listening ??= listen();
  } catch (error) {
    const retry = h("button.button.primary", { onclick: () => location.reload() }, "Try again");
    content = message("unsure", "That did not work", h("p.lead", { role: "alert" }, error.message), retry);
  }
  clearTimeout(slow);
  if (signal.aborted) return;
  const hadFocus = main.contains(document.activeElement);
  fill(main, content);
  scrollTo(0, 0);
  if (hadFocus) main.focus({ preventScroll: true });
}

access.addEventListener("refused", () => {
  if (main.querySelector(".token") && !wrongTokenInAddress) return;
  leave();
  fill(main, tokenPrompt(show, wrongTokenInAddress));
  wrongTokenInAddress = false;
  main.querySelector("input").focus();
});

// A file that is dropped beside its target would otherwise replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}

fill(document.getElementById("views"), [...links.values()]);
onEvent("ready", reconnected);
addEventListener("hashchange", show);
show();
