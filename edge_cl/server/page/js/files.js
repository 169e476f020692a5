// Gets files from the user, by picker or by dropping, as `{ file, folders }`: `folders` leads down to the file.

import { h } from "./dom.js";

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

/** Let files and folders be dropped on `element`. `receive` gets a promise of them. */
export function acceptDrops(element, receive) {
  element.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    element.classList.add("dropping");
  });
  element.addEventListener("dragleave", () => element.classList.remove("dropping"));
  element.addEventListener("drop", (event) => {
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
    receive(Promise.all(found).then((each) => tidy(each.flat())));
  });
}

async function walk(entry, folders) {
  if (isClutter(entry.name)) return [];
  if (entry.isFile) return [{ file: await new Promise((...ends) => entry.file(...ends)), folders }];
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

const TEXT_BYTES = 20_000_000;

/** Read a text file in the encodings that people's programs save: by its mark, as UTF-8, as declared, or as Windows. */
export async function readText(file) {
  if (file.size > TEXT_BYTES) throw new Error(`${file.name} is over ${TEXT_BYTES / 1e6} MB. Choose a smaller file.`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  const western = new TextDecoder("windows-1252");
  const marked = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()];
  const start = western.decode(bytes.subarray(0, 200));
  if ((!marked && bytes.includes(0)) || /^(\{\\rtf|%PDF)/.test(start)) {
    throw new Error(`${file.name} is not plain text. Save it as a .txt file first.`);
  }
  const declared = start.match(/<\?xml[^>]*encoding=["']([\w-]+)/)?.[1];
  for (const encoding of [marked, "utf-8", declared].filter(Boolean)) {
    try {
      return new TextDecoder(encoding, { fatal: true }).decode(bytes);
    } catch {
      // Not this one; try the next.
    }
  }
  return western.decode(bytes);
}

export const lines = (text) =>
  text
    .split(/[\r\n]+/)
    .map((line) => line.trim())
    .filter(Boolean);
