// Which label each dropped file is meant to have. Where the folders leave that open, the user is asked.

import { ask } from "../dialog.js";
import { select } from "../dom.js";
import { tidyLabel } from "../labels.js";
import { count, list, quoted } from "../words.js";

const SPLITS = /^(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval)$/i;
const NAMED = 4;

/** One way to read the files: `labels` has a name for each, or nothing for one that is left out. */
function reading(files, labelOf, known) {
  const spellings = new Map();
  const labels = files.map((file) => {
    const name = tidyLabel(labelOf(file) ?? "");
    if (!spellings.has(name.toLowerCase())) spellings.set(name.toLowerCase(), name);
    return name && (known.findLike(name)?.name ?? spellings.get(name.toLowerCase()));
  });
  return { labels, names: [...new Set(labels)].filter(Boolean) };
}

function title({ labels, names }) {
  const more = names.length > NAMED ? [`${names.length - NAMED} more`] : [];
  const left = labels.filter((label) => !label).length;
  const which =
    names.length > 1 ? list([...names.slice(0, NAMED).map(quoted), ...more]) : `All are ${quoted(names[0])}`;
  return left ? `${which}, leaving out ${count(left, "file")}` : which;
}

/** Folders side by side are plainly labels, also within one whose own name is no label. */
function isPlain(files, levels, known) {
  const [outer, inner] = levels;
  if (levels.at(-1).names.some((name) => SPLITS.test(name))) return false;
  if (!inner) return true;
  const isWrapper = outer.names.length === 1 && !known.find(outer.names[0]);
  return isWrapper && inner.names.length > 1 && files.every(({ folders }) => folders.length === 2);
}

/** Resolves to a label for each file, or to null if the user cancels. `target` is the label that they were given to. */
export async function labelsOf(files, target, known) {
  const depth = files.reduce((most, { folders }) => Math.max(most, folders.length), 0);
  const levels = Array.from({ length: depth }, (_, level) => reading(files, ({ folders }) => folders[level], known));
  let readings;
  if (target) {
    readings = [reading(files, () => target, known), ...levels.filter(({ names }) => names.length > 1)];
    if (readings.length === 1) return readings[0].labels;
  } else {
    if (!depth)
      throw new Error(
        "Drop files on the label that they belong to, or drop folders that are named after their labels.",
      );
    if (isPlain(files, levels, known)) return levels.at(-1).labels;
    readings = levels;
  }
  const field = select(readings.map((each, index) => [index, title(each)]));
  field.value = Math.max(
    0,
    readings.findLastIndex(({ names }) => names.length > 1),
  );
  const agreed = await ask({
    title: "Which are the labels?",
    text: `These ${count(files.length, "file")} lie in folders that can be read in more than one way. To choose other names, drop each folder on its label.`,
    label: "Labels",
    field,
    confirm: "Teach",
  });
  return agreed ? readings[field.value].labels : null;
}
