// Reads headlines from an RSS or Atom feed, or from plain lines, as `{ text, source, link }`.

import { lines } from "../files.js";

const CHARACTERS = 500;

export function parseHeadlines(text, source) {
  const items = /^\s*<(\?xml|!|rss|feed|rdf:|html|opml)/i.test(text)
    ? parseFeed(text, source)
    : lines(text).map((line) => ({ text: line, source }));
  if (!items.length) throw new Error("No headlines were found. Give an RSS or Atom file, or one headline a line.");
  return items.map((item) => ({ ...item, text: shorten(item.text, CHARACTERS), source: shorten(item.source, 40) }));
}

function parseFeed(text, source) {
  if (/^\s*<(!doctype html|html)/i.test(text)) {
    throw new Error("This is a web page, not a feed. Open the site's RSS link and save that instead.");
  }
  const xml = new DOMParser().parseFromString(mend(text), "application/xml");
  if (xml.querySelector("parsererror"))
    throw new Error("This feed is damaged or cut short. Save it again from its site.");
  const channel = xml.querySelector("channel, feed");
  return [...xml.querySelectorAll("item, entry")]
    .map((item) => ({
      text: words(item, "title") || words(item, "description") || words(item, "summary"),
      source: (channel && words(channel, "title")) || source,
      link: link(item),
    }))
    .filter((item) => item.text);
}

/** Real feeds are often not quite XML: they start with blank lines, or have a bare & or an entity of HTML's. */
function mend(text) {
  return text.trim().replace(/<!\[CDATA\[.*?\]\]>|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-f]+);)/gis, (found) => {
    return found === "&" ? "&amp;" : found;
  });
}

const children = (parent, name) => [...parent.children].filter((child) => child.localName === name);

/** An element's text without markup. RSS does not say whether a title is HTML, so only common tags are taken out. */
function words(parent, name) {
  const text = children(parent, name).find((child) => child.textContent.trim())?.textContent ?? "";
  return text
    .replace(/<\/?(?:br|div|img|li|p)\b[^<>]*>/gi, " ")
    .replace(/<\/?(?:a|b|code|em|i|span|strong|sub|sup|u)\b[^<>]*>/gi, "")
    .replace(/&#?\w+;/g, (entity) => new DOMParser().parseFromString(entity, "text/html").body.textContent || " ")
    .replace(/\s+/g, " ")
    .trim();
}

/** Only web addresses become links. */
function link(item) {
  return children(item, "link")
    .filter((child) => (child.getAttribute("rel") ?? "alternate") === "alternate")
    .map((child) => (child.getAttribute("href") ?? child.textContent).trim())
    .find((address) => /^https?:\/\//i.test(address));
}

/** Cut between characters: half of an emoji is not text. */
function shorten(text, length) {
  return text.length > length ? `${[...text.slice(0, 2 * length)].slice(0, length - 1).join("")}…` : text;
}
