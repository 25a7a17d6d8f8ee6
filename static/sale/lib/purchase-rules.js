// Pure functions of the buyer's selection and purchase request.
/** @import { ButtonInput, ButtonLabel, Cart, CartLine, StockState, Order, Phase, Purchase, Sale } from "./types.js" */
import { findItem, hasSameUnits } from "./cart-rules.js";

/** @type {StockState[]} From the most to the least available. */
export const STOCK_STATES = ["available", "joinable", "unreleased", "all_held", "sold_out"];

/** @param {StockState} stockState */
export function isPurchasable(stockState) {
  return stockState === "available" || stockState === "joinable";
}

/**
 * Returns the suffix of the Buy button's label, and whether the button is enabled.
 * @param {ButtonInput} input
 * @returns {{label: ButtonLabel, isEnabled: boolean}}
 */
export function getButtonState(input) {
  const label = getDisabledReason(input);
  if (label) return { label, isEnabled: false };
  if (input.isEntryPeriod) return { label: "draw", isEnabled: true };
  // While the draw is pending, a late request joins the waitlist after the entries, regardless of stock.
  return { label: input.isDrawPending ? "joinable" : input.stockState, isEnabled: true };
}

/**
 * @param {ButtonInput} input
 * @returns {ButtonLabel | ""}
 */
function getDisabledReason(input) {
  const { phase, access, reachedLimit, stockState, isLoading, hasSelection, isInvalid, needsCaptcha } = input;
  if (phase === "closed") return phase;
  if (access === "blocked" || access === "not_invited") return access;
  if (reachedLimit) return "limit";
  if (phase !== "open") return phase;
  if (isLoading) return "loading";
  if (!isPurchasable(stockState)) return stockState;
  if (!hasSelection) return "choose";
  if (isInvalid) return "invalid";
  return needsCaptcha ? "captcha" : "";
}

/**
 * Returns whether a newer status contradicts the error `code` of a rejected purchase.
 * @param {string} code
 * @param {Phase} phase
 * @param {StockState} stockState
 */
export function isRejectionObsolete(code, phase, stockState) {
  if (code === "not_open") return phase !== "scheduled";
  if (code === "paused" || code === "closed") return phase !== code;
  if (code === "all_held") return phase === "closed" || (stockState !== code && stockState !== "unreleased");
  return code === "sold_out" && stockState !== code;
}

/**
 * Returns the body of an order request. A single line item is sent in the top-level fields.
 * @param {Cart[]} alternatives Best first. Only a draw entry has more than one.
 * @param {string} coupon
 * @returns {Purchase["body"]}
 */
export function buildPurchaseBody(alternatives, coupon) {
  const choices = alternatives.map((cart) => {
    const lineItems = cart.map(({ item, quantity }) => ({ item, quantity }));
    return lineItems.length > 1 ? { line_items: lineItems } : lineItems[0];
  });
  return { ...(choices.length > 1 ? { choices } : choices[0]), ...(coupon && { coupon, coupon_optional: true }) };
}

/**
 * Returns the order that `purchase` created, if the page has received it.
 * @param {Purchase} purchase
 * @param {Order[]} orders
 */
export function findPurchasedOrder({ alternatives, priorOrderIDs }, orders) {
  return orders.find(
    (order) => !priorOrderIDs.includes(order.id) && alternatives.some((cart) => hasSameUnits(cart, order.line_items)),
  );
}

/**
 * Returns whether a request with `body` repeats a purchase of unknown outcome, and so must reuse its key.
 * @param {Purchase} purchase
 * @param {Purchase["body"]} body
 * @param {Order[]} orders
 */
export function isRetry(purchase, body, orders) {
  return JSON.stringify(purchase.body) === JSON.stringify(body) && !findPurchasedOrder(purchase, orders);
}

/**
 * @param {CartLine} line
 * @param {string} price
 * @param {Sale} sale
 */
function isPriceChanged(line, price, sale) {
  return price !== line.price || sale.currency !== line.currency;
}

/**
 * Returns the lines that an edit of the sale has repriced or removed since the buyer selected them.
 * `price` is the current price, or "" for a removed item.
 * @param {CartLine[]} lines
 * @param {Sale} sale
 */
export function listSelectionChanges(lines, sale) {
  return lines
    .map((line) => ({ line, price: findItem(sale, line.item)?.price ?? "" }))
    .filter(({ line, price }) => isPriceChanged(line, price, sale));
}

/**
 * Returns the lines of `purchase` whose unit price in `order` differs from the price that the buyer selected.
 * @param {Purchase} purchase
 * @param {Order} order
 * @param {Sale} sale
 */
export function listOrderPriceChanges({ alternatives }, order, sale) {
  return order.line_items.flatMap(({ item, unit_price: price }) => {
    const line = alternatives[order.choice ?? 0]?.find((candidate) => candidate.item === item);
    return line && price && isPriceChanged(line, price, sale) ? [{ line, price }] : [];
  });
}
