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
  focusKey(element, key);
}

export function focusKey(element, key) {
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

/** Make `children` those of `element`, leaving in place the ones that are: moving one would end a press on it. */
export function arrange(element, children) {
  for (const child of [...element.children]) if (!children.includes(child)) child.remove();
  for (const [index, child] of children.entries()) {
    if (element.children[index] !== child) element.insertBefore(child, element.children[index] ?? null);
  }
}

/** A list to choose from. `options` are `[value, title]`. */
export function select(options, attributes = {}) {
  return h(
    "select.field",
    attributes,
    options.map(([value, title]) => h("option", { value }, title)),
  );
}

/** A checkbox with its title, and a note under that. */
export function option(box, title, note) {
  return h("label.option", box, h("span", h("strong", title), h("span.small.soft", note)));
}

/** The items of a list by `keyOf(item)`. Safari has `Map.groupBy` only from 17.4. */
export function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/** A path that wraps after its slashes and underscores. */
export const breakable = (path) => path.split(/(?<=[/_])/).map((part) => [part, h("wbr")]);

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
