// The button that deletes a learner.

import { address, reopen } from "./address.js";
import { get } from "./api.js";
import { askLater } from "./dialog.js";
import { reporting } from "./dock.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { quoted } from "./words.js";

export function deleteButton(learner) {
  async function question() {
    const ask = askLater();
    const isWatched = (await get("/v1/watches")).watches.some(({ name }) => name === learner.name);
    const watch = isWatched ? " So does the history of its watch, which starts again with no lessons." : "";
    await ask({
      title: `Delete ${quoted(learner.name)}?`,
      text: `All that it has learned goes, with its snapshots and kept copies.${watch} This cannot be undone.`,
      confirm: "Delete it",
      danger: true,
      action: () => learner.delete().then(() => reopen(address("inside"))),
    });
  }
  return h("button.button.compact.danger", { onclick: reporting(question) }, icon("trash"), "Delete this learner");
}
