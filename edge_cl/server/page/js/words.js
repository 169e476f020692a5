// Numbers, times and labels as people say them.

export const number = (value, digits = 3) => value.toLocaleString("en", { maximumSignificantDigits: digits });
export const count = (amount, noun) => `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
// Halves go to the even number, as on the command line.
export const percent = (share) =>
  `${(share * 100).toLocaleString("en", { maximumFractionDigits: 0, roundingMode: "halfEven" })}%`;
export const list = (items) => new Intl.ListFormat("en").format(items);

export const capital = (text) => text[0].toUpperCase() + text.slice(1);

/** What the page calls a sample of each kind. */
export const NOUNS = {
  picture: "picture",
  sound: "sound",
  text: "sentence",
  motion: "movement",
  vector: "vector",
  row: "row",
};

/** A label inside a sentence. A feed's labels are true and false, and null is none of the labels. */
export function quoted(label) {
  if (label === null) return "“none of these”";
  if (typeof label === "boolean") return label ? "“more like this”" : "“less like this”";
  return typeof label === "number" ? number(label, 10) : `“${label}”`;
}

/** A sentence of the server's, with its lists and quotation marks as the page has them. */
export const requote = (text) =>
  text?.replace(/\[('.+?')\]/g, "$1").replace(/(^|[\s(])'(.+?)'(?=$|[\s.,:;?)])/g, "$1“$2”");

/** A label that stands by itself. */
export function labelTitle(label) {
  if (typeof label === "number") return quoted(label);
  return typeof label === "string" ? label : capital(quoted(label).slice(1, -1));
}

/** A time in seconds since 1970: the hour if it is today, and the day too if not. */
export function when(seconds) {
  const time = new Date(seconds * 1000);
  const day = time.toDateString() === new Date().toDateString() ? {} : { day: "numeric", month: "short" };
  return time.toLocaleString(undefined, { ...day, hour: "numeric", minute: "2-digit" });
}

/** A place in a recording, as "1:02:03" or "2:03". */
export function clock(seconds) {
  const whole = Math.floor(seconds);
  const parts = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60].slice(whole < 3600 ? 1 : 0);
  return parts.map((part, place) => `${part}`.padStart(place ? 2 : 1, "0")).join(":");
}

/** A length of time in seconds, in its largest unit or two. */
export function duration(seconds) {
  if (seconds < 60) return `${Math.ceil(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return `${minutes} min`;
  if (minutes < 48 * 60 && minutes % 60 === 0) return `${minutes / 60} h`;
  return minutes < 48 * 60
    ? `${Math.floor(minutes / 60)} h ${minutes % 60} min`
    : count(Math.round(minutes / 1440), "day");
}
