// Pure functions of a buyer's orders.
/** @import { Limit, Order, Sale, Status } from "./types.js" */
import { countRemainingUnits, getMaxQuantity, isRequirementMet } from "./cart-rules.js";

/** @param {Order | null} order */
export function isOpen(order) {
  return order?.state === "queued" || order?.state === "waiting" || order?.state === "held";
}

/**
 * Derives `line_items` for an order from an edge of an earlier release, which a static copy of the page can reach.
 * @param {Order & {item?: string, quantity?: number}} order
 * @returns {Order}
 */
export function addLineItems(order) {
  const { item = "", quantity = 1 } = order;
  return order.line_items ? order : { ...order, line_items: [{ item, quantity }] };
}

/**
 * Returns the open order, else the newest that was not rejected as a duplicate.
 * A queued order will be rejected if another order is already waiting or held.
 * @param {Order[]} orders Oldest first.
 */
export function findCurrentOrder(orders) {
  const openOrders = orders.filter(isOpen);
  const newestOrder = orders.filter((order) => order.reason !== "conflict").at(-1);
  return openOrders.find((order) => order.state !== "queued") ?? openOrders[0] ?? newestOrder ?? null;
}

/**
 * Returns the union of both lists with the highest version of each order, since responses can arrive out of order.
 * @param {Order[]} knownOrders
 * @param {Order[]} receivedOrders
 */
export function mergeOrders(knownOrders, receivedOrders) {
  const ordersByID = new Map(knownOrders.map((order) => [order.id, order]));
  for (const order of receivedOrders) {
    if ((order.version ?? 0) >= (ordersByID.get(order.id)?.version ?? 0)) ordersByID.set(order.id, order);
  }
  // An order's id starts with its creation time.
  return [...ordersByID.values()].sort((a, b) => (a.id < b.id ? -1 : 1));
}

/**
 * Returns the limit that rules out any further order, or "".
 * @param {Order[]} orders
 * @param {Sale} sale
 * @returns {Limit | ""}
 */
export function getReachedLimit(orders, sale) {
  const hasOrderableItem = sale.items.some(
    (item) => getMaxQuantity(item, orders, sale) >= (item.min_quantity ?? 1) && isRequirementMet(item, [], orders),
  );
  if (!hasOrderableItem) return countRemainingUnits([], orders, sale) > 0 ? "item_limits" : "limit_per_buyer";
  if (orders.filter((order) => order.lapsed).length >= sale.max_lapsed_holds) return "max_lapsed_holds";
  const unpaidCount = orders.filter((order) => !isOpen(order) && order.state !== "paid").length;
  return unpaidCount >= sale.max_unpaid_orders ? "max_unpaid_orders" : "";
}

/**
 * Returns whether cancelling `order` would make the buyer reach a limit.
 * @param {Order} order
 * @param {Order[]} orders
 * @param {Sale} sale
 */
export function isLastAttempt(order, orders, sale) {
  /** @type {Order} */
  const cancelledOrder = { ...order, state: "cancelled", lapsed: order.state === "held" };
  return getReachedLimit(mergeOrders(orders, [cancelledOrder]), sale) !== "";
}

/**
 * Returns the order's state, with `waiting` subdivided. The order and the status are polled separately,
 * so an order without a position is undecided even if the status reports a finished draw.
 * @param {Order} order
 * @param {Status | null} status
 * @param {boolean} isEntryPeriod
 */
export function getOrderKind(order, status, isEntryPeriod) {
  if (order.state !== "waiting") return order.state;
  if (order.assured) return "assured";
  if (order.position || (status && !status.line?.draw_at)) return "waiting";
  return isEntryPeriod ? "entered" : "undecided";
}
