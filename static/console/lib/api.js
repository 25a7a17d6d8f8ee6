/** @import { FieldError } from "./types.js" */
import { getSession, signOut } from "./session.js";

// After this timeout a request's outcome is unknown. The server's handler timeout is slightly shorter.
const REQUEST_TIMEOUT_MS = 35_000;

export class ApiError extends Error {
  /**
   * @param {number} status The HTTP status, or 0 if no response was received.
   * @param {string} detail
   * @param {FieldError[]} [errors]
   * @param {string} [item] The id of the item that caused the error.
   */
  constructor(status, detail, errors = [], item) {
    super(detail);
    this.status = status;
    this.errors = errors;
    this.item = item;
  }
}

/**
 * Template tag that percent-encodes every interpolated value.
 * @param {TemplateStringsArray} parts
 * @param {(string | number)[]} values
 */
export function encodePath(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/**
 * @typedef {object} RequestOptions
 * @property {object} [body] A File is sent unmodified; any other value is encoded as JSON.
 * @property {Record<string, string>} [headers]
 * @property {AbortSignal} [signal] Replaces the timeout, and exempts the request from abortReads.
 * @property {string} [token] Overrides the session's token. A 401 response then does not end the session.
 */

/** @type {Map<string, string>} The Idempotency-Key of each POST with an unknown outcome, by path and body. */
const retryKeys = new Map();
let readController = new AbortController();

/**
 * @param {string} path
 * @param {RequestOptions["body"]} body
 */
function getFingerprint(path, body) {
  return JSON.stringify([path, body instanceof File ? [body.name, body.size, body.lastModified] : body]);
}

/**
 * Returns whether a POST with this `path` and `body` would reuse the Idempotency-Key of an earlier attempt.
 * @param {string} path
 * @param {RequestOptions["body"]} body
 */
export function hasRetryKey(path, body) {
  return retryKeys.has(getFingerprint(path, body));
}

/** Gives the next POST a new Idempotency-Key, even if it equals a request with an unknown outcome. */
export function clearRetryKeys() {
  retryKeys.clear();
}

/** Aborts pending GET requests, which in an outage would occupy all of the browser's connections to the host. */
export function abortReads() {
  readController.abort();
  readController = new AbortController();
}

// crypto.randomUUID is unavailable on plain HTTP, which a private network may use.
function createIdempotencyKey() {
  return crypto.getRandomValues(new BigUint64Array(2)).join("-");
}

/**
 * Sends a request to the admin API. Throws an ApiError unless the response status is 2xx.
 * @param {string} method
 * @param {string} path Relative to /v1.
 * @param {RequestOptions} [options]
 */
export async function sendRequest(method, path, { body, headers, signal, token } = {}) {
  const timeoutSignal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  const fingerprint = getFingerprint(path, body);
  const idempotencyKey = method === "POST" && (retryKeys.get(fingerprint) ?? createIdempotencyKey());
  const response = await fetch(`../v1${path}`, {
    method,
    signal: signal ?? (method === "GET" ? AbortSignal.any([timeoutSignal, readController.signal]) : timeoutSignal),
    cache: "no-store",
    headers: {
      Authorization: `Bearer ${token ?? getSession().token}`,
      "Seckill-Operator": encodeURIComponent(getSession().operator || "console"),
      ...(idempotencyKey && { "Idempotency-Key": idempotencyKey }),
      ...headers,
    },
    body: body instanceof File ? body : JSON.stringify(body),
  }).catch(() => null);
  if (idempotencyKey && (!response || response.status >= 500)) retryKeys.set(fingerprint, idempotencyKey);
  else if (idempotencyKey) retryKeys.delete(fingerprint);
  if (!response) {
    const retryHint =
      method === "GET" ? "" : "; this may have taken effect, and repeating it here has no second effect";
    throw new ApiError(0, `the admin API did not answer${retryHint}`);
  }
  if (response.ok) return response;
  if (response.status === 401 && token === undefined && getSession().token) signOut();
  const { detail, errors, item } = await response.json().catch(() => ({}));
  throw new ApiError(
    response.status,
    detail ?? `something in front of the admin API answered ${response.status}`,
    errors,
    item,
  );
}

/**
 * Calls `sendRequest`, and returns whether the request changed stored state.
 * @param {string} method
 * @param {string} path
 * @param {RequestOptions} [options]
 */
export async function sendWrite(method, path, options) {
  const isRetry = hasRetryKey(path, options?.body);
  const response = await sendRequest(method, path, options);
  await response.arrayBuffer();
  // If the first attempt was applied, its retry has the header Seckill-Changed: false.
  return isRetry || response.headers.get("Seckill-Changed") !== "false";
}

/**
 * Reads a resource with the ETag that a conditional write needs.
 * @param {string} path
 */
export async function getVersioned(path) {
  const response = await sendRequest("GET", path);
  // A proxy that compresses responses marks their ETag as weak.
  return { value: await response.json(), etag: String(response.headers.get("ETag")).replace(/^W\//, "") };
}

/**
 * @param {unknown} error
 * @param {number} status
 */
export function hasStatus(error, status) {
  return error instanceof ApiError && error.status === status;
}

/**
 * Calls `sendRequest`, and returns the decoded JSON body, or null for status 204.
 * @param {string} method
 * @param {string} path
 * @param {RequestOptions} [options]
 */
export async function requestJSON(method, path, options) {
  const response = await sendRequest(method, path, options);
  return response.status === 204 ? null : response.json();
}

/** @param {string} path */
export function getJSON(path) {
  return requestJSON("GET", path);
}

/**
 * Calls `getJSON`, and returns null for status 404.
 * @param {string} path
 */
export async function getOptionalJSON(path) {
  try {
    return await getJSON(path);
  } catch (error) {
    if (hasStatus(error, 404)) return null;
    throw error;
  }
}

/** @param {unknown} error */
export function getErrorMessage(error) {
  return error instanceof Error ? error.message : String(error);
}
