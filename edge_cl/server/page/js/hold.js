// A button that acts for as long as it is held, by finger, mouse, Space or Enter.

// A finger that lands on the button may mean to scroll. By this many ms the browser has said so.
const TOUCH_DELAY = 180;

/**
 * Call `start(isHeld)` at each press. A click with no press before it, as from a screen reader or a voice command,
 * counts as a press that is already over.
 */
export function onHold(button, start) {
  let press = null;
  let touch = null;
  const isKey = (event) => event.key === " " || event.key === "Enter";

  function down() {
    if (press) return;
    // Safari does not focus a pressed button, and a name that is being typed counts only once its field is left.
    button.focus({ preventScroll: true });
    const mine = (press = {});
    button.classList.add("held");
    start(() => press === mine && button.isConnected && !document.hidden);
  }

  function up() {
    clearTimeout(touch);
    press = touch = null;
    button.classList.remove("held");
  }

  button.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    if (event.pointerType === "touch") {
      touch ??= setTimeout(down, TOUCH_DELAY);
    } else {
      button.setPointerCapture(event.pointerId);
      down();
    }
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
  button.addEventListener("pointerup", () => {
    if (touch) down();
    up();
  });
  button.addEventListener("touchmove", (event) => press && event.cancelable && event.preventDefault(), {
    passive: false,
  });
  for (const type of ["pointercancel", "blur"]) button.addEventListener(type, up);
  button.addEventListener("click", (event) => event.detail === 0 && start(() => false));
  button.addEventListener("contextmenu", (event) => event.preventDefault());
}
