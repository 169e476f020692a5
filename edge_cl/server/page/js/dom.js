// Builds elements. Strings only ever become text nodes, so nothing that a user typed is read as markup.

const SVG = "http://www.w3.org/2000/svg";

/** `h("p.soft.small", { role: "status", onclick }, "text", child)`. The attributes may be left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, rest);
}

/** The same for SVG. */
export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS(SVG, tag), classes, rest);
}

function build(element, classes, rest) {
  element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

/** Replace an element's children. Lists are flattened, and `false` and `null` left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

/** Like `fill`, but the keyboard's focus moves to the new control that has the old one's `data-key`. */
export function redraw(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(element, children);
  if (key)
    [...element.querySelectorAll("[data-key]")]
      .find((each) => each.dataset.key === key)
      ?.focus({ preventScroll: true });
}

/** Set text only if it differs: a screen reader announces a live region at every write. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** A bar that is `share` full, from 0 to 1. The number that it shows is always written beside it. */
export function bar(share = 0) {
  const element = h("div.bar", { "aria-hidden": "true" }, h("span"));
  setBar(element, share);
  return element;
}

export function setBar(element, share) {
  element.style.setProperty("--share", share);
}
