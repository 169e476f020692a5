// Numbers, times and labels as people say them.

export const number = (value, digits = 3) => value.toLocaleString("en", { maximumSignificantDigits: digits });
export const count = (amount, noun) => `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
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
  return `“${label}”`;
}

/** A label that stands by itself. */
export function labelTitle(label) {
  return typeof label === "string" || typeof label === "number" ? `${label}` : capital(quoted(label).slice(1, -1));
}

/** A time in seconds since 1970: the hour if it is today, and the day too if not. */
export function when(seconds) {
  const time = new Date(seconds * 1000);
  const day = time.toDateString() === new Date().toDateString() ? {} : { day: "numeric", month: "short" };
  return time.toLocaleString(undefined, { ...day, hour: "numeric", minute: "2-digit" });
}

/** A length of time in seconds, in its largest unit or two. */
export function duration(seconds) {
  if (seconds < 60) return `${Math.ceil(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return `${minutes} min`;
  return minutes < 48 * 60
    ? `${Math.floor(minutes / 60)} h ${minutes % 60} min`
    : count(Math.round(minutes / 1440), "day");
}
