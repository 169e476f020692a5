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
 * An action that `canCancel` also gets a signal, which aborts if the dialog is closed before it has finished.
 */
export async function ask({ title, text, label, field, more, confirm, danger = false, action, canCancel = false }) {
  const mistake = h("p.mistake", { role: "alert" });
  const submit = h(`button.button.${danger ? "danger" : "primary"}`, confirm);
  const close = (result) => submit.closest("dialog").close(result);
  const cancel = h("button.button.quiet", { type: "button", onclick: () => close() }, "Cancel");
  const closed = new AbortController();

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    if (!canCancel) cancel.textContent = "Close";
    mistake.replaceChildren();
    try {
      await action?.(field?.value.trim(), ...(canCancel ? [closed.signal] : []));
      close("done");
    } catch (error) {
      // The dialog may have been closed while the action was under way.
      if (!mistake.isConnected) complain(error);
      mistake.textContent = error.message;
      (field ?? cancel).focus();
    }
    submit.disabled = false;
    cancel.textContent = "Cancel";
  }

  const content = [text && h("p.soft", text), field && h("label.labelled", label, field), more, mistake];
  const closing = show(title, { onsubmit }, content, h("div.row.answers", cancel, submit));
  field?.select?.();
  const isDone = (await closing) === "done";
  if (!isDone) closed.abort();
  return isDone;
}

/** Show something until it is closed. */
export function present(title, ...content) {
  return show(title, { method: "dialog" }, content, h("div.row.answers", h("button.button.primary", "Close")));
}

/** Show a list that is too long for the dock. */
export function tell(title, lines) {
  const items = lines.map((line) => h("li", h("p", line)));
  return present(title, h("ul.stack.tight.small.soft.scrolling", { tabindex: 0 }, items));
}
