// Asks for the server's token.

import { tryToken } from "./api.js";
import { h } from "./dom.js";
import { message } from "./shell.js";

/** `refused` says that the token which the address gave was wrong. */
export function tokenPrompt(onAccepted, refused) {
  const field = h("input.field", { type: "password", required: true, autocomplete: "current-password" });
  const mistake = h("p.mistake", { role: "alert" }, refused && "The token in that address is not this device's.");
  const wrong = "That is not this device's token. Check it and try again.";

  async function onsubmit(event) {
    event.preventDefault();
    try {
      if (!(await tryToken(field.value.trim()))) throw new Error(wrong);
      onAccepted();
    } catch (error) {
      mistake.textContent = error.message;
      field.select();
    }
  }

  return message(
    "asleep",
    "This device is locked",
    h(
      "p.lead",
      "Its token is a password that keeps others on your network from teaching it. Whoever started edge-cl has it.",
    ),
    h(
      "form.token",
      { onsubmit },
      h("div.naming", h("label.labelled", "Token", field), h("button.button.primary", "Unlock")),
      mistake,
    ),
    h(
      "p.small.soft",
      "It was given as ",
      h("code", "--token"),
      " or ",
      h("code", "EDGE_CL_TOKEN"),
      ". This browser will remember it.",
    ),
  );
}
