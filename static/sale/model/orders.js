// Loads the buyer's orders, and polls the open one.
/** @import { ApiResponse, Order } from "../lib/types.js" */
import { addLineItems, findCurrentOrder, isOpen, mergeOrders } from "../lib/order-rules.js";
import { addJitter, createPoller } from "../lib/poller.js";
import { requestAsBuyer, salePath } from "./api.js";
import { getServerTime } from "./clock.js";
import { signOut } from "./session.js";
import { state, updateState } from "./state.js";

// The poll interval for an open order without poll_after_ms.
const DEFAULT_POLL_MS = 2000;
// The minimum delay of a poll that is scheduled for a hold's expires_at.
const MIN_DEADLINE_POLL_MS = 500;
// The number of polls for an order that may exist but has not appeared in a response.
const MAX_SEARCH_POLLS = 15;

let remainingSearchPolls = 0;

export const pollOrders = createPoller(async () => {
  const { session, order, hasLoadedOrders } = state;
  if (!session) return Infinity;
  const openOrder = hasLoadedOrders && isOpen(order) ? order : null;
  /** @type {ApiResponse<Order | {state: "none"} | {orders: Order[], presales?: string[]}>} */
  const response = await requestAsBuyer(openOrder ? `${salePath}/result?order=${openOrder.id}` : `${salePath}/orders`);
  const { body, status } = response;
  // The response is stale: the session or the order changed during the request.
  if (state.session !== session || (openOrder && state.order !== openOrder)) return getNextPollDelay();

  if (status === 401) {
    signOut("unauthenticated");
  } else if (body && "orders" in body) {
    recordOrders(body.orders);
    updateState({ hasLoadedOrders: true, presaleIDs: body.presales ?? [] });
  } else if (!openOrder || (!body && status !== 404)) {
    updateState({ isOrderStale: true });
    return response.retryAfterMs;
  } else if (body && body.state !== "none") {
    recordOrders([body]);
  } else if (openOrder.state === "queued") {
    // Only a queued order can be missing, and the consumer may still create it from the queue.
    remainingSearchPolls = MAX_SEARCH_POLLS;
    const orders = state.orders.filter(({ id }) => id !== openOrder.id);
    updateState({ orders, order: findCurrentOrder(orders), isOrderStale: false, errorCode: "lost" });
  } else {
    updateState({ isOrderStale: false });
  }
  // When the open order ends, another device may already have created the next one.
  return openOrder && !isOpen(state.order) ? 0 : getNextPollDelay();
});

function getNextPollDelay() {
  const { order } = state;
  if (!isOpen(order)) return remainingSearchPolls-- > 0 ? DEFAULT_POLL_MS : Infinity;
  const untilDeadlineMs = Date.parse(order?.expires_at ?? "") - getServerTime();
  const requestedDelayMs = order?.poll_after_ms ?? DEFAULT_POLL_MS;
  return untilDeadlineMs > 0
    ? Math.min(requestedDelayMs, Math.max(untilDeadlineMs, MIN_DEADLINE_POLL_MS))
    : requestedDelayMs;
}

/** @param {Order[]} receivedOrders */
function recordOrders(receivedOrders) {
  const orders = mergeOrders(state.orders, receivedOrders.map(addLineItems));
  const order = findCurrentOrder(orders);
  const hasChanged = order?.id !== state.order?.id || order?.state !== state.order?.state;
  if (hasChanged) remainingSearchPolls = 0;
  updateState({ orders, order, isOrderStale: false, errorCode: hasChanged ? "" : state.errorCode });
}

/**
 * Stores the order from a purchase or cancellation response, and polls it while it is open.
 * @param {Order} order
 */
export function trackOrder(order) {
  recordOrders([order]);
  if (isOpen(order)) setTimeout(pollOrders, addJitter(getNextPollDelay()));
}

/** Polls up to MAX_SEARCH_POLLS times after a request with an unknown outcome. */
export function searchForOrder() {
  remainingSearchPolls = MAX_SEARCH_POLLS;
  void pollOrders();
}
