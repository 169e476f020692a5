// Talks to the server that sent this page, and to no other. No request waits for ever.

import { either } from "./pace.js";
import { ROOT } from "./root.js";
import { browser } from "./stored.js";
import { requote } from "./words.js";

/** How long to wait for an answer, in ms. A `LONG` job may download a model, or read thousands of samples. */
export const PATIENCE = { BRIEF: 5000, USUAL: 20_000, SLOW: 120_000, LONG: 1_800_000 };
// A phone at the edge of its Wi-Fi still sends this many bytes a ms.
const SLOWEST_UPLOAD = 50;
// The server says these in the words of its API.
const ON_HOLD = "Lessons are on hold. Answer the question at the top of the page first.";
const TOO_LARGE = "That is more than the device takes at once. Give it a smaller file, or fewer of them.";

export class ApiError extends Error {
  /** `status` is HTTP's, or 0 if no answer came. The request may then have been carried out, or not. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  /** Whether only this one sample was at fault, so that the next may well be taken. */
  get isAboutSample() {
    return this.status === 413 || this.status === 422;
  }
}

/** Fires "refused" when the server wants a token that this browser does not have. */
export const access = new EventTarget();

/** Nothing else can be sent in a header. */
const isSendable = (token) => /^[ -~]+$/.test(token ?? "");

/** Resolves to whether the server takes a token. Only then does it replace the one that this browser has. */
export async function tryToken(token) {
  if (!isSendable(token)) return false;
  try {
    await get("/v1/backbones", { token });
  } catch (error) {
    if (error.status === 401) return false;
    throw error;
  }
  browser.keep("token", token);
  return true;
}

export function unreachable() {
  throw new ApiError(
    0,
    "The device does not answer. Check that edge-cl is running on it and that you are on its network.",
  );
}

/**
 * Send a request, and return what `read` makes of the response. `body` is a file, or anything else as JSON.
 * The server carries out requests of one `key` only once. `token` is one to try in place of the browser's.
 */
export async function send(method, path, { body, query, key, token, signal, patience = PATIENCE.USUAL, read }) {
  const bearer = token ?? browser.recall("token");
  const headers = isSendable(bearer) ? { Authorization: `Bearer ${bearer}` } : {};
  if (key) headers["Idempotency-Key"] = key;
  const isFile = body instanceof Blob;
  if (isFile) await checkFile(body);
  if (body !== undefined) headers["Content-Type"] = isFile ? "application/octet-stream" : "application/json";
  const timeout = AbortSignal.timeout(patience + (isFile ? Math.ceil(body.size / SLOWEST_UPLOAD) : 0));
  const url = new URL(`.${path}`, ROOT);
  url.search = new URLSearchParams(Object.entries(query ?? {}).filter(([, value]) => value != null));
  let response;
  try {
    response = await fetch(url, {
      method,
      headers,
      body: isFile ? body : JSON.stringify(body),
      signal: signal ? either(signal, timeout) : timeout,
    });
    if (response.ok) return await read(response);
  } catch (error) {
    if (signal?.aborted) throw error;
    if (isFile) await checkFile(body);
    unreachable();
  }
  const { status } = response;
  const { error, message } = await response.json().catch(() => ({}));
  if (!error) refusedByProxy(status);
  if (status === 401 && !token) access.dispatchEvent(new Event("refused"));
  throw new ApiError(status, status === 413 ? TOO_LARGE : error === "HeldError" ? ON_HOLD : requote(message));
}

/** A request with a file that has gone fails just as if the device had, and one with an empty file looks like none. */
async function checkFile(file) {
  try {
    await (file.size ? file.slice(0, 1) : file).arrayBuffer();
  } catch {
    throw new ApiError(422, "The file has been moved or changed since it was chosen.");
  }
  if (!file.size) throw new ApiError(422, "The file is empty.");
}

/** The answer is not the server's own. */
function refusedByProxy(status) {
  if (status === 413) throw new ApiError(status, TOO_LARGE);
  if (status === 401) throw new ApiError(403, "You are no longer logged in. Reload the page.");
  if (status > 500) unreachable();
  throw new ApiError(status, `The device answered with error ${status}. Try again.`);
}

/** The lines of a response, as they come. */
export async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk; !(chunk = await reader.read()).done;) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    yield* lines;
  }
  if (unfinished) yield unfinished;
}

export const call = (method, path, options) => send(method, path, { ...options, read: (response) => response.json() });

export const get = (path, options) => call("GET", path, options);

/** Resolves to `{ blob, headers }`. An element's own request for a picture or sound could not carry the token. */
export const getFile = (path, options) =>
  send("GET", path, {
    ...options,
    read: async (response) => ({ blob: await response.blob(), headers: response.headers }),
  });

/** What the server says of itself: `token_required`, and whether it runs in `home_assistant`. */
export const device = {};

/** Ask for the token before a request is refused for lack of it. */
export async function checkAccess() {
  Object.assign(device, await get("/healthz"));
  if (device.token_required && !browser.recall("token")) access.dispatchEvent(new Event("refused"));
}
