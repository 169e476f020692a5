// Shows the view that the address names: #/VIEW, #/VIEW/LEARNER, or #/VIEW/+ to make a new learner.

import { access, checkAccess, unreachable, useToken } from "./api.js";
import { clear, reconnected } from "./dock.js";
import { fill, h } from "./dom.js";
import { listen, onEvent } from "./events.js";
import { icon } from "./icons.js";
import { address, message } from "./shell.js";
import { tokenPrompt } from "./token.js";

const VIEWS = new Map([
  ["teach", "Teach"],
  ["feed", "Feed"],
  ["inside", "Inside"],
  ["watch", "Watch"],
]);
const main = document.getElementById("main");
const links = new Map([...VIEWS].map(([view, title]) => [view, h("a", { href: address(view) }, icon(view), title)]));
let leaving = new AbortController();
let listening;

/** Stop the view that is shown, with its camera and requests. */
function leave() {
  leaving.abort();
  leaving = new AbortController();
  clear();
}

function readAddress() {
  const token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (token) {
    useToken(token);
    history.replaceState(null, "", location.pathname);
  }
  const [, view, name = ""] = location.hash.split("/");
  return VIEWS.has(view) ? [view, new URLSearchParams(`name=${name.replace("+", "%2B")}`).get("name")] : ["teach", ""];
}

async function show() {
  leave();
  const { signal } = leaving;
  const [view, name] = readAddress();
  for (const [each, link] of links) link.ariaCurrent = each === view ? "page" : null;
  document.title = `${VIEWS.get(view)} · edge-cl`;
  const slow = setTimeout(() => signal.aborted || fill(main, message("asleep", "One moment…")), 600);
  let content;
  try {
    if (!listening) await checkAccess();
    const { open } = await import(`./${view}/view.js`).catch(unreachable);
    signal.throwIfAborted();
    content = await open(name, signal);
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
  if (main.querySelector(".token")) return;
  leave();
  fill(main, tokenPrompt(show));
  main.querySelector("input").focus();
});

// A file that is dropped beside its target would otherwise replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}

fill(document.getElementById("views"), [...links.values()]);
fill(document.getElementById("undo"), icon("undo"), "Undo");
onEvent("ready", reconnected);
addEventListener("hashchange", show);
show();
