// Describes orders, and builds refund requests.
/** @import { FieldError, LineItem, Order, Sale } from "./types.js" */
import { describeCode } from "./code-descriptions.js";
import { formatCount, formatLocalAndUTC, formatMoney } from "./format.js";

/**
 * @param {Pick<Sale, "items">} sale
 * @param {string} itemId
 * @returns {string} `itemId` if the item was removed from the sale.
 */
export function getItemName({ items }, itemId) {
  return items.find(({ id }) => id === itemId)?.name ?? itemId;
}

/**
 * @param {Pick<Sale, "items">} sale
 * @param {{item: string, quantity: number, refunded_quantity?: number}} lineItem
 */
export function describeLineItem(sale, { item, quantity, refunded_quantity }) {
  const refundNote = refunded_quantity ? ` (${formatCount(refunded_quantity)} refunded)` : "";
  return `${formatCount(quantity)} × ${getItemName(sale, item)}${refundNote}`;
}

/** @param {Order} order */
export function describeOrderState(order) {
  if (order.reason) return describeCode(order.reason) + (order.reference ? `; payment ${order.reference}` : "");
  switch (order.state) {
    case "held":
      return `Must pay by ${formatLocalAndUTC(order.expires_at ?? "")}`;
    case "expired":
      return `Not paid by ${formatLocalAndUTC(order.expires_at ?? "")}`;
    case "paid":
      return `Payment ${order.reference}`;
    case "waiting":
      return order.assured ? "Has stock, and waits for the checkout" : "Waits for stock or for the draw";
    default:
      return "Not settled yet";
  }
}

/**
 * @param {Pick<Sale, "items">} sale
 * @param {Order} order
 */
export function describeOrderDetails(sale, order) {
  const { rejected_item, presale, rank, choice, coupon_error, refunded_total, currency } = order;
  const details = [
    rejected_item && `Because of ${getItemName(sale, rejected_item)}`,
    presale && `Presale ${presale}`,
    rank && `Rank ${formatCount(rank)} in the draw`,
    choice !== undefined && `Got choice ${choice + 1}`,
    coupon_error && `${describeCode(coupon_error)}: charged the full price`,
    refunded_total && `${formatMoney(refunded_total, currency)} refunded`,
  ];
  return details.filter(Boolean).join(". ");
}

/** @param {LineItem} lineItem */
export function countRemainingUnits({ quantity, refunded_quantity }) {
  return quantity - refunded_quantity;
}

/**
 * Converts the refund form's quantities to the request's line items. The result is valid only if `errors` is empty.
 * @param {LineItem[]} lineItems The order's line items.
 * @param {Record<string, unknown>} values The form's values. The quantity of `lineItems[i]` is named "quantity-i".
 */
export function buildRefund(lineItems, values) {
  /** @type {FieldError[]} */
  const errors = [];
  const refundedItems = lineItems.flatMap((lineItem, index) => {
    const field = `quantity-${index}`;
    const [quantity, remainingUnits] = [values[field] ?? 0, countRemainingUnits(lineItem)];
    if (typeof quantity === "number" && quantity <= remainingUnits) {
      return quantity > 0 ? { item: lineItem.item, quantity } : [];
    }
    errors.push({ field, message: `must be a whole number from 0 to ${remainingUnits}` });
    return [];
  });
  if (errors.length === 0 && refundedItems.length === 0) {
    const field = `quantity-${lineItems.findIndex((lineItem) => countRemainingUnits(lineItem) > 0)}`;
    errors.push({ field, message: "enter at least 1 unit of one item" });
  }
  const isComplete = lineItems.every((lineItem, index) => {
    return (values[`quantity-${index}`] ?? 0) === countRemainingUnits(lineItem);
  });
  return { lineItems: refundedItems, isComplete, errors };
}
