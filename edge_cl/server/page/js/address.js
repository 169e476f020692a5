// The addresses of the views.

export const NEW = "+";

/** `#/VIEW/LEARNER/PART`, as far as they are given. */
export function address(view, ...parts) {
  const spelled = parts.filter(Boolean).map((part, index) => (part === NEW && !index ? NEW : encodeURIComponent(part)));
  return ["#", view, ...spelled].join("/");
}

/** Open the present address afresh, or another in its place. */
export function reopen(instead) {
  if (instead) history.replaceState(null, "", instead);
  dispatchEvent(new HashChangeEvent("hashchange"));
}
