// Ctrl+Z takes back typing for as long as the field in hand has some that was not yet used, and otherwise a lesson.
// A browser's own undo goes on through every field of the page, and would change names that were saved long ago.

/** Show `text` in a field, and count what was typed into it as used. */
export function commit(field, text = field.value) {
  field.defaultValue = text;
  if (field.value !== text) field.value = text;
}

const isTyping = (field) => field === document.activeElement && field.value !== field.defaultValue;

/** `act` gets "undo", or with Shift "redo". */
export function onUndoKeys(act) {
  addEventListener("keydown", (event) => {
    if (event.key.toLowerCase() !== "z" || !(event.ctrlKey || event.metaKey)) return;
    if (event.target.matches("input:not([type=checkbox]), textarea") && isTyping(event.target)) return;
    event.preventDefault();
    if (!event.repeat && !event.target.closest("dialog")) act(event.shiftKey ? "redo" : "undo");
  });
  // The same from the browser's menu, and by shaking a phone.
  addEventListener("beforeinput", (event) => {
    const allowed = { historyUndo: isTyping(event.target), historyRedo: event.target === document.activeElement };
    if (allowed[event.inputType] === false) event.preventDefault();
  });
}
