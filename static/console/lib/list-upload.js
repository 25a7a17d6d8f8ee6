// Uploads a file to a list's import endpoint, and summarizes the result.
/** @import { ListCounts, UploadResult } from "./types.js" */
import { hasRetryKey, requestJSON } from "./api.js";
import { formatCount, localTimeZone } from "./format.js";

// The server's import timeout is 5 minutes.
const IMPORT_TIMEOUT_MS = 330_000;

/**
 * @param {string} path The list's API path.
 * @param {File} file
 * @param {Record<string, unknown>} parameters Query parameters. Falsy values are omitted.
 * @returns {Promise<UploadResult>}
 */
export async function uploadFile(path, file, parameters) {
  const query = new URLSearchParams({ time_zone: localTimeZone });
  for (const [name, value] of Object.entries(parameters)) if (value) query.set(name, String(value));
  const pathWithQuery = `${path}?${query}`;
  const isRetry = hasRetryKey(pathWithQuery, file);
  const signal = AbortSignal.timeout(IMPORT_TIMEOUT_MS);
  return { ...(await requestJSON("POST", pathWithQuery, { body: file, signal })), isRetry };
}

/** @param {ListCounts} result */
export function formatImportCounts({ added, updated, removed, unchanged }) {
  const counts = Object.entries({ added, updated, removed, unchanged }).filter(([, count]) => count > 0);
  return counts.map(([outcome, count]) => `${formatCount(count)} ${outcome}`).join(", ") || "none";
}

/** @param {UploadResult} result */
export function describeImportResult(result) {
  // The server runs a replayed Idempotency-Key as a dry run, so a retry's counts omit the first attempt's changes.
  if (result.isRetry) return { isChanged: true, message: "The file is imported." };
  const isChanged = result.added + result.updated + result.removed > 0;
  return { isChanged, message: `The file is imported: ${formatImportCounts(result)}.` };
}
