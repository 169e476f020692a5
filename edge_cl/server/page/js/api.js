// Talks to the server that sent this page, and to no other. No request waits for ever.

import { either } from "./pace.js";
import { ROOT } from "./root.js";
import { browser } from "./stored.js";

/** How long to wait for an answer, in ms. A `LONG` job may download a model, or read thousands of samples. */
export const PATIENCE = { BRIEF: 5000, USUAL: 20_000, SLOW: 120_000, LONG: 1_800_000 };
// A phone at the edge of its Wi-Fi still sends this many bytes a ms.
const SLOWEST_UPLOAD = 50;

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

export function useToken(token) {
  browser.keep("token", token);
}

export function unreachable() {
  throw new ApiError(
    0,
    "The device does not answer. Check that edge-cl is running on it and that you are on its network.",
  );
}

/**
 * Send a request, and return what `read` makes of the response. `body` is a file, or anything else as JSON.
 * The server carries out requests of one `key` only once.
 */
export async function send(method, path, { body, query, key, signal, patience = PATIENCE.USUAL, read }) {
  const token = browser.recall("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  if (key) headers["Idempotency-Key"] = key;
  const isFile = body instanceof Blob;
  // The server would take this for a request without a file, and explain how to send one.
  if (isFile && !body.size) throw new ApiError(422, "The file is empty.");
  if (body !== undefined) headers["Content-Type"] = isFile ? "application/octet-stream" : "application/json";
  const timeout = AbortSignal.timeout(patience + (isFile ? Math.ceil(body.size / SLOWEST_UPLOAD) : 0));
  const given = Object.entries(query ?? {}).filter(([, value]) => value != null);
  const url = new URL(`.${path}`, ROOT);
  url.search = new URLSearchParams(given);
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
    unreachable();
  }
  if (response.status === 401) access.dispatchEvent(new Event("refused"));
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(
    response.status,
    problem.message ?? `The device answered with error ${response.status}. Try again.`,
  );
}

export const call = (method, path, options) => send(method, path, { ...options, read: (response) => response.json() });

export const get = (path, options) => call("GET", path, options);

/** Resolves to `{ blob, headers }`. An element's own request for a picture or sound could not carry the token. */
export const getFile = (path, options) =>
  send("GET", path, {
    ...options,
    read: async (response) => ({ blob: await response.blob(), headers: response.headers }),
  });

/** Ask for the token before a request is refused for lack of it. */
export async function checkAccess() {
  if (!browser.recall("token") && (await get("/healthz")).token_required) access.dispatchEvent(new Event("refused"));
}
