// Purchase and cancellation requests, with retries.
/** @import { ApiResponse, Cart, Order, Purchase } from "../lib/types.js" */
import { isOpen } from "../lib/order-rules.js";
import { addJitter } from "../lib/poller.js";
import { buildPurchaseBody, findPurchasedOrder, isRetry } from "../lib/purchase-rules.js";
import { writeStorage } from "../lib/storage.js";
import { isOutcomeUnknown, requestAsBuyer, salePath } from "./api.js";
import { checkAccess, discardPass } from "./captcha.js";
import { isCartSale, saveCart } from "./cart.js";
import { syncClock } from "./clock.js";
import { pollOrders, searchForOrder, trackOrder } from "./orders.js";
import { getPresale } from "./selectors.js";
import { getPurchaseStorageKey, signOut } from "./session.js";
import { state, updateState } from "./state.js";

// After this many consecutive unknown outcomes, automatic retries stop and the buyer can retry manually.
const MAX_ATTEMPTS = 6;

/** @param {Purchase | null} purchase */
function savePurchase(purchase) {
  writeStorage(getPurchaseStorageKey(state.session), JSON.stringify(purchase));
  updateState({ purchase });
}

/**
 * Returns false if no order can have been created.
 * @param {Cart[]} alternatives
 */
export async function submitPurchase(alternatives) {
  const { purchase: previousPurchase, orders, coupon } = state;
  const body = buildPurchaseBody(alternatives, coupon);
  // crypto.randomUUID is unavailable on plain HTTP.
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const isRepeatedPurchase = previousPurchase !== null && isRetry(previousPurchase, body, orders);
  const priorOrderIDs = orders.map(({ id }) => id);
  const purchase = isRepeatedPurchase ? previousPurchase : { key, body, alternatives, priorOrderIDs };
  savePurchase(purchase);
  const isRejected = await sendWithRetries(`${salePath}/orders`, body, { "Idempotency-Key": purchase.key });
  if (isRejected && !isRepeatedPurchase) savePurchase(null);
  return !isRejected;
}

/** Empties the cart once its order is paid, because the same cart would be ordered twice or exceed a limit. */
export function clearPaidCart() {
  const { purchase, orders } = state;
  if (!isCartSale() || !purchase || findPurchasedOrder(purchase, orders)?.state !== "paid") return;
  savePurchase(null);
  saveCart({ cart: [], choices: [] });
}

export function cancelOrder() {
  return sendWithRetries(`${salePath}/orders/${state.order?.id}/cancel`, {});
}

/**
 * Sends an idempotent request up to MAX_ATTEMPTS times, until its outcome is known. Returns true if it had no effect.
 * @param {string} path
 * @param {object} body
 * @param {Record<string, string>} [headers]
 */
async function sendWithRetries(path, body, headers) {
  if (state.isBusy) return false;
  const { session, order } = state;
  updateState({ isBusy: true, errorCode: "", stepError: null });
  try {
    /** @type {ApiResponse<Order>} */
    let response = await requestAsBuyer(path, body, headers);
    const hadUnknownOutcome = isOutcomeUnknown(response);
    for (let attempt = 1; isOutcomeUnknown(response) && attempt < MAX_ATTEMPTS; attempt++) {
      await waitForRetry(response, response.code === "overloaded" ? "overloaded" : "unavailable");
      // During the delay, the session changed or a poll returned the outcome.
      if (state.session !== session || isOpen(state.order) !== isOpen(order)) {
        updateState({ errorCode: "" });
        return false;
      }
      response = await requestAsBuyer(path, body, headers);
    }
    if (state.session !== session) return false;
    await handleResponse(response, hadUnknownOutcome);
    return !response.body && !hadUnknownOutcome;
  } finally {
    updateState({ isBusy: false });
  }
}

/**
 * @param {ApiResponse<Order>} response
 * @param {boolean} hadUnknownOutcome An earlier attempt may have created an order.
 */
async function handleResponse(response, hadUnknownOutcome) {
  if (response.body) {
    updateState({ errorCode: "" });
    return trackOrder(response.body);
  }
  if (response.status === 401) return signOut("unauthenticated");
  const isPresaleRejection = response.code === "not_open" && getPresale().kind === "open";
  const isBuyerStateStale =
    response.limit || isPresaleRejection || ["conflict", "requirement_not_met"].includes(response.code);
  if (hadUnknownOutcome) searchForOrder();
  else if (isBuyerStateStale) void pollOrders();
  if (response.code === "blocked" || response.code === "not_invited") void checkAccess();
  if (response.code === "captcha_required") discardPass();
  if (response.code === "not_open") void syncClock();
  if (response.status === 429) await waitForRetry(response, "rate_limited");
  const code = isPresaleRejection ? "presale" : response.limit || response.code || "other";
  const rejectionCode = response.status === 429 ? "" : code;
  const errorCode = isOutcomeUnknown(response) || (hadUnknownOutcome && !rejectionCode) ? "unknown" : rejectionCode;
  updateState({ errorCode, errorItem: response.item ?? "", errorAt: performance.now() });
}

/**
 * Displays `errorCode`, and waits for the response's Retry-After delay plus jitter.
 * @param {ApiResponse<unknown>} response
 * @param {string} errorCode
 */
function waitForRetry(response, errorCode) {
  const delayMs = addJitter(response.retryAfterMs);
  updateState({ errorCode, retryAt: performance.now() + delayMs });
  return new Promise((resolve) => setTimeout(resolve, delayMs));
}
