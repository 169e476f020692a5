// Numbers, times and labels as people say them.

export const number = (value, digits = 3) => value.toLocaleString("en", { maximumSignificantDigits: digits });
export const count = (amount, noun) => `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
export const list = (items) => new Intl.ListFormat("en").format(items);

/** A label inside a sentence. A feed's labels are true and false. */
export function quoted(label) {
  if (typeof label === "boolean") return label ? "“more like this”" : "“less like this”";
  return `“${label}”`;
}

/** A time in seconds since 1970: the hour if it is today, and the day too if not. */
export function when(seconds) {
  const time = new Date(seconds * 1000);
  const day = time.toDateString() === new Date().toDateString() ? {} : { day: "numeric", month: "short" };
  return time.toLocaleString(undefined, { ...day, hour: "numeric", minute: "2-digit" });
}
