// The card through which the user brings headlines of their own. The server reads the files.

import { call } from "../api.js";
import { ask, tell } from "../dialog.js";
import { reporting, say } from "../dock.js";
import { h, write } from "../dom.js";
import { choose } from "../files.js";
import { icon } from "../icons.js";
import { count } from "../words.js";
import { MOST_HEADLINES } from "./shelf.js";

async function read(file, name) {
  const headlines = await call("POST", "/v1/read/headlines", { body: file });
  return headlines.map((headline) => ({ ...headline, source: headline.source ?? name }));
}

/** Returns an `element`, `draw()`, and `addFiles(found)`. `onChange` is called when the shelf's headlines change. */
export function ownHeadlines(shelf, onChange) {
  const about = h("p.small.soft");

  function add(items) {
    const { added, left, dropped } = shelf.add(items);
    const full = [left && `${left} were left out`, dropped && `the oldest ${dropped} made room`].filter(Boolean);
    say(
      `Added ${count(added, "new headline")}.${full.length ? ` The list holds ${MOST_HEADLINES}, so ${full.join(" and ")}.` : ""}`,
    );
    onChange();
  }

  const addFiles = reporting(async (found) => {
    const [items, refused] = [[], []];
    for (const { file } of await found) {
      try {
        items.push(...(await read(file, file.name)));
      } catch (error) {
        if (!error.isAboutSample) throw error;
        refused.push(`${file.name}: ${error.message}`);
      }
    }
    if (items.length) add(items);
    if (refused.length) tell(`${count(refused.length, "file")} could not be read`, refused);
  });

  const paste = () =>
    ask({
      title: "Paste headlines",
      text: "One a line, or the text of an RSS or Atom feed.",
      label: "Headlines",
      field: h("textarea.field", { rows: 7, required: true }),
      confirm: "Add them",
      // The mark says that this is UTF-8, whatever a pasted feed declares.
      action: async (text) => add(await read(new Blob(["\ufeff", text]), "Pasted")),
    });

  const useSamples = () =>
    ask({
      title: "Go back to the samples?",
      text: "Your own headlines leave this browser. What the profile has learned stays.",
      confirm: "Use the samples",
      action: () => {
        shelf.own = [];
        onChange();
      },
    });
  const samples = h("button.button.quiet.compact", { onclick: useSamples }, "Back to the samples");

  function draw() {
    const { length } = shelf.own;
    samples.hidden = !length;
    write(
      about,
      length
        ? `The list has ${count(length, "headline")} of yours. They are kept in this browser only.`
        : "The list shows made-up samples. Bring real ones: they are kept in this browser only.",
    );
  }

  const element = h(
    "section.card.stack",
    h("div.stack.tight", h("h2", "Your own headlines"), about),
    h(
      "div.row",
      h("button.button.compact", { onclick: paste }, icon("plus"), "Paste lines"),
      h(
        "button.button.compact",
        { onclick: () => addFiles(choose({ multiple: true })) },
        icon("upload"),
        "Open an RSS file",
      ),
      samples,
    ),
  );
  return { element, draw, addFiles };
}
