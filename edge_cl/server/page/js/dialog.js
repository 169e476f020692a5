// Questions that need an answer before anything else happens.

import { complain } from "./dock.js";
import { focusKey, h } from "./dom.js";

/** Grows with each dialog and each view. */
let scene = 0;

/** Show a form, and resolve to the dialog's return value. */
function show(title, attributes, ...content) {
  const opener = document.activeElement.dataset.key;
  const dialog = h("dialog.card", { "aria-label": title }, h("form.stack", attributes, h("h2", title), content));
  scene++;
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      // What opened it may have been drawn anew meanwhile.
      if (document.activeElement === document.body) focusKey(document.body, opener);
      resolve(dialog.returnValue);
    });
  });
}

/** A question is about the view that asked it, and goes with it. */
export function closeDialogs() {
  scene++;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/**
 * Returns an `ask` for a question that must first wait for the server. It asks nothing if the user has left the view
 * meanwhile, or if another press has put its question first.
 */
export function askLater() {
  const began = scene;
  return async (question) => scene === began && ask(question);
}

/**
 * Ask, and resolve to whether it went through. `field` is an input, text area or list, `label` its name, and `more`
 * whatever else the form holds. `action` gets the field's text. If it throws, the dialog stays open and shows why.
 */
export async function ask({ title, text, label, field, more, confirm, danger = false, action }) {
  const mistake = h("p.mistake", { role: "alert" });
  const submit = h(`button.button.${danger ? "danger" : "primary"}`, confirm);
  const close = (result) => submit.closest("dialog").close(result);
  const cancel = h("button.button.quiet", { type: "button", onclick: () => close() }, "Cancel");

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    mistake.replaceChildren();
    try {
      await action?.(field?.value.trim());
      close("done");
    } catch (error) {
      // The dialog may have been closed while the action was under way.
      if (!mistake.isConnected) complain(error);
      mistake.textContent = error.message;
      (field ?? cancel).focus();
    }
    submit.disabled = false;
  }

  const content = [h("p.soft", text), field && h("label.labelled", label, field), more, mistake];
  const closing = show(title, { onsubmit }, content, h("div.row", cancel, submit));
  field?.select?.();
  return (await closing) === "done";
}

/** Show a list that is too long for the dock. */
export function tell(title, lines) {
  const items = lines.map((line) => h("li", h("p", line)));
  const close = h("div.row", h("button.button.primary", "Close"));
  return show(title, { method: "dialog" }, h("ul.stack.tight.small.soft", items), close);
}
