// Gets files from the user, by picker or by dropping, as `{ file, folders }`: `folders` leads down to the file.

import { h } from "./dom.js";
import { list, quoted } from "./words.js";

const isClutter = (name) => /^(\.|__MACOSX$|thumbs\.db$|desktop\.ini$)/i.test(name);

/** Open the browser's picker. `attributes` are those of a file input. Resolves to nothing if the user cancels. */
export function choose(attributes) {
  return new Promise((resolve) => {
    // Safari drops the change event of an input that is not in the document.
    const input = h("input", { type: "file", hidden: true, ...attributes, onchange: done, oncancel: done });
    function done() {
      input.remove();
      resolve(
        tidy([...input.files].map((file) => ({ file, folders: file.webkitRelativePath.split("/").slice(0, -1) }))),
      );
    }
    document.body.append(input);
    input.click();
  });
}

/** Let files and folders be dropped on `element`, until `signal` aborts. `receive` gets a promise of them. */
export function acceptDrops(element, receive, signal) {
  const on = (type, listener) => element.addEventListener(type, listener, { signal });
  on("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    element.classList.add("dropping");
  });
  on("dragleave", () => element.classList.remove("dropping"));
  on("drop", (event) => {
    element.classList.remove("dropping");
    // The browser empties the transfer as soon as this handler returns.
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    if (!items.length) return;
    event.preventDefault();
    event.stopPropagation();
    const found = items.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry ? walk(entry, []) : { file: item.getAsFile(), folders: [] };
    });
    const names = items.map((item) => quoted(item.webkitGetAsEntry()?.name ?? item.getAsFile().name));
    receive(
      Promise.all(found).then((each) => {
        const files = tidy(each.flat());
        if (!files.length) throw new Error(`There is nothing to read in ${list(names)}.`);
        return files;
      }),
    );
  });
}

async function walk(entry, folders) {
  if (isClutter(entry.name)) return [];
  // One that cannot be opened goes on as an empty one, to be listed among those that were skipped.
  const open = (resolve) => entry.file(resolve, () => resolve(new File([], entry.name)));
  if (entry.isFile) return [{ file: await new Promise(open), folders }];
  const reader = entry.createReader();
  const found = [];
  // A folder is read a hundred entries at a time.
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length;) {
    for (const child of batch) found.push(...(await walk(child, [...folders, entry.name])));
  }
  return found;
}

function tidy(found) {
  const path = ({ file, folders }) => [...folders, file.name];
  return found
    .filter((each) => !path(each).some(isClutter))
    .sort((a, b) => path(a).join("/").localeCompare(path(b).join("/"), "en", { numeric: true }));
}

/** Hand a file to the browser's downloads. */
export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  // The browser reads it after the click has returned.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
