/** @import { ApiResponse, Status } from "../lib/types.js" */
import { createPoller } from "../lib/poller.js";
import { isRejectionObsolete } from "../lib/purchase-rules.js";
import { fetchEdge, requestJSON, salePath } from "./api.js";
import { pollOrders } from "./orders.js";
import { getCartStockState, getPhase, getPresale, getStockState } from "./selectors.js";
import { parseEmbeddedSale, state, updateState } from "./state.js";

// The minimum poll interval while the tab is hidden.
const HIDDEN_POLL_MS = 15_000;
// A single failed poll displays no warning.
const FAILURES_BEFORE_WARNING = 2;
// The status is cached for up to this duration, so it can be older than a rejection that preceded its request.
const STATUS_MAX_AGE_MS = 1500;

let consecutiveFailureCount = 0;

export const pollStatus = createPoller(async () => {
  const requestedAt = performance.now();
  /** @type {ApiResponse<Status>} */
  const { body: status, code, retryAfterMs } = await requestJSON(salePath);
  if (!status) {
    consecutiveFailureCount++;
    const statusError = code === "not_found" ? "deleted" : "offline";
    if (consecutiveFailureCount >= FAILURES_BEFORE_WARNING) updateState({ statusError });
    return retryAfterMs;
  }
  consecutiveFailureCount = 0;
  // The list of orders includes the buyer's presales.
  if (state.status && formatPresaleIDs(status) !== formatPresaleIDs(state.status)) void pollOrders();
  updateState({ status, statusItemsByID: new Map(status.items.map((item) => [item.id, item])), statusError: "" });
  const isNewerThanError = requestedAt - state.errorAt > STATUS_MAX_AGE_MS;
  if (isNewerThanError && isErrorObsolete()) updateState({ errorCode: "" });
  if (status.revision > state.sale.revision) await loadRevision(status.revision);
  return Math.max(status.poll_after_ms, document.hidden ? HIDDEN_POLL_MS : 0);
});

function isErrorObsolete() {
  const { cart, errorCode, errorItem } = state;
  if (errorCode === "presale") return getPresale().kind !== "open";
  return isRejectionObsolete(errorCode, getPhase(), errorItem ? getStockState(errorItem) : getCartStockState(cart));
}

/** @param {Status | null} status */
const formatPresaleIDs = (status) => status?.presales?.map(({ id }) => id).join() ?? "";

/**
 * Updates `state.sale` from a newer revision of the HTML page, without a reload that would reset the page's state.
 * @param {number} revision
 */
async function loadRevision(revision) {
  try {
    const response = await fetchEdge(`/s/${state.sale.id}?revision=${revision}`);
    const sale = parseEmbeddedSale(new DOMParser().parseFromString(await response.text(), "text/html"));
    if (sale.revision > state.sale.revision) updateState({ sale });
  } catch {
    // `state.sale.revision` is unchanged, so the next status poll retries.
  }
}
