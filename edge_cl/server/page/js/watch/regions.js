// The regions that are being edited, each `{ id, name, box }`. One that has not been saved has no id.

import { quoted } from "../words.js";

const sides = ({ left, top, right, bottom, angle = 0 }) => `${[left, top, right, bottom, angle]}`;
export const isSameBox = (a, b) => (a && b ? sides(a) === sides(b) : !a && !b);
const isSame = (a, b) => a.name === b.name && isSameBox(a.box, b.box);
export const areSame = (some, others) =>
  some.length === others.length && some.every((each, place) => isSame(each, others[place]));

export function nextName(items) {
  let number = items.length + 1;
  while (items.some(({ name }) => name === `Region ${number}`)) number++;
  return `Region ${number}`;
}

/** As the server takes them. Throws if their names will not do. */
export function byName(items) {
  const names = items.map(({ name }) => name);
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (names.includes("")) throw new Error("Give every region a name.");
  if (twice) throw new Error(`Two regions are called ${quoted(twice)}. Give each its own name.`);
  return Object.fromEntries(items.map(({ name, box }) => [name, box]));
}

/** What was made of `base` here and what was made of it elsewhere, together. Where both changed one, ours stands. */
export function merged(base, ours, theirs) {
  const find = (items, { id }) => id && items.find((each) => each.id === id);
  const isEdited = (item) => !find(base, item) || !isSame(item, find(base, item));
  const items = [];
  for (const item of ours) {
    const other = find(theirs, item);
    // Ours may be among theirs already, if only the reply to saving it was lost.
    const isSaved = !other && theirs.some((each) => isSame(each, item));
    if (isEdited(item) ? !isSaved : other) items.push(isEdited(item) ? item : Object.assign(item, other));
  }
  const arrived = theirs.filter((each) => !find(items, each) && isEdited(each)).map((each) => ({ ...each }));
  for (const item of items) {
    if (arrived.some(({ name }) => name === item.name)) item.name = nextName([...items, ...arrived]);
  }
  return [...items, ...arrived];
}
