// Talks to the server that sent this page, and to no other.

import { keep, recall } from "./stored.js";

export class ApiError extends Error {
  /** `status` is HTTP's, or 0 if the server could not be reached. */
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
  keep("token", token);
}

export function unreachable() {
  throw new ApiError(
    0,
    "The device does not answer. Check that edge-cl is running on it and that you are on its network.",
  );
}

/** Send a request and return the response. `body` is a file, or anything else as JSON. */
export async function send(method, path, { body, query, signal } = {}) {
  const token = recall("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  if (body instanceof Blob) {
    headers["Content-Type"] = "application/octet-stream";
  } else if (body !== undefined) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  let response;
  try {
    response = await fetch(query ? `${path}?${new URLSearchParams(query)}` : path, { method, headers, body, signal });
  } catch (error) {
    if (signal?.aborted) throw error;
    unreachable();
  }
  if (response.ok) return response;
  if (response.status === 401) access.dispatchEvent(new Event("refused"));
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(
    response.status,
    problem.message ?? `The device answered with error ${response.status}. Try again.`,
  );
}

/** Like `send`, for a JSON answer. */
export async function call(method, path, options) {
  return (await send(method, path, options)).json();
}

export const get = (path, options) => call("GET", path, options);

/** Ask for the token before a request is refused for lack of it. */
export async function checkAccess() {
  if (!recall("token") && (await get("/healthz")).token_required) access.dispatchEvent(new Event("refused"));
}
