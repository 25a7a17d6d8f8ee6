/** @import { ApiResponse } from "../lib/types.js" */
import { state } from "./state.js";

export const edgeURL = document.documentElement.dataset.api ?? "";
export const salePath = `/v1/sales/${state.sale.id}`;

// After this timeout a request's outcome is unknown.
const REQUEST_TIMEOUT_MS = 8000;
// The retry delay for a response without a Retry-After header.
const DEFAULT_RETRY_MS = 2000;

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
export function fetchEdge(path, options) {
  const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  return fetch(edgeURL + path, { cache: "no-store", credentials: "omit", signal, ...options });
}

/**
 * @template Body
 * @param {string} path
 * @param {RequestInit} [options]
 * @returns {Promise<ApiResponse<Body>>}
 */
export async function requestJSON(path, options) {
  /** @type {ApiResponse<Body>} */
  const result = { status: 0, code: "", retryAfterMs: DEFAULT_RETRY_MS };
  try {
    const response = await fetchEdge(path, options);
    result.retryAfterMs = Number(response.headers.get("Retry-After")) * 1000 || DEFAULT_RETRY_MS;
    const body = await response.json();
    result.status = response.status;
    if (response.ok) result.body = body;
    else Object.assign(result, { code: body.code ?? "", limit: body.limit, item: body.item });
  } catch {
    // A network error, or a non-JSON error page from a proxy: `result.status` stays 0.
  }
  return result;
}

/**
 * Sends a request with the buyer's token: a POST if `body` is set, otherwise a GET.
 * @template Body
 * @param {string} path
 * @param {object} [body]
 * @param {Record<string, string>} [extraHeaders]
 * @returns {Promise<ApiResponse<Body>>}
 */
export function requestAsBuyer(path, body, extraHeaders) {
  const headers = { Authorization: `Bearer ${state.session?.token}`, ...extraHeaders };
  if (!body) return requestJSON(path, { headers });
  const { pass } = state.captcha;
  return requestJSON(path, {
    method: "POST",
    headers: { ...headers, "Content-Type": "application/json", ...(pass && { "Seckill-Pass": pass }) },
    body: JSON.stringify(body),
  });
}

/**
 * Returns true if the request may have been applied although it did not succeed.
 * @param {ApiResponse<unknown>} response
 */
export function isOutcomeUnknown(response) {
  return response.status === 0 || response.status >= 500;
}
