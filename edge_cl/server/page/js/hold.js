// A button that acts for as long as it is held, by finger, mouse, Space or Enter.

/**
 * Call `start(isHeld)` at each press. A click with no press before it, as from a screen reader or a voice command,
 * counts as a press that is already over.
 */
export function onHold(button, start) {
  let press = null;
  const isKey = (event) => event.key === " " || event.key === "Enter";

  function down() {
    if (press) return;
    const mine = (press = {});
    button.classList.add("held");
    start(() => press === mine && button.isConnected && !document.hidden);
  }

  function up() {
    press = null;
    button.classList.remove("held");
  }

  button.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    button.setPointerCapture(event.pointerId);
    // Safari does not focus a pressed button, and a name that is being typed counts only once its field is left.
    button.focus({ preventScroll: true });
    down();
  });
  button.addEventListener("keydown", (event) => {
    if (!isKey(event)) return;
    event.preventDefault();
    if (!event.repeat) down();
  });
  button.addEventListener("keyup", (event) => {
    if (!isKey(event)) return;
    event.preventDefault();
    up();
  });
  for (const type of ["pointerup", "pointercancel", "blur"]) button.addEventListener(type, up);
  button.addEventListener("click", (event) => event.detail === 0 && start(() => false));
  button.addEventListener("contextmenu", (event) => event.preventDefault());
}
