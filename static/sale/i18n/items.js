// Text about items, line items and the errors that an item causes.
/** @import { CartLine, Item, ItemError, LineItem } from "../lib/types.js" */
import { findItem, getItemLimit } from "../lib/cart-rules.js";
import { state } from "../model/state.js";
import { formatMoney } from "./format.js";
import { formatErrorCode, formatMessage } from "./language.js";

/** @param {string} itemID */
export function getItemName(itemID) {
  const selectedName = state.cart.find(({ item }) => item === itemID)?.name;
  return findItem(state.sale, itemID)?.name ?? selectedName ?? itemID;
}

/** @param {LineItem} line */
export function formatLineItem({ item, quantity }) {
  return `${getItemName(item)} × ${quantity}`;
}

/**
 * Returns one sentence for each distinct change.
 * @param {{line: CartLine, price: string}[]} changes `price` is the new price, or "" if the item was removed.
 */
export function describeChanges(changes) {
  const sentences = changes.map(({ line, price }) =>
    formatMessage(price ? "priceChanged" : "itemRemoved", {
      item: line.name,
      from: formatMoney(line.price, line.currency),
      to: price && formatMoney(price),
    }),
  );
  return [...new Set(sentences)];
}

/**
 * Returns the values of the placeholders in the messages about an item.
 * @param {string} itemID
 */
function getItemValues(itemID) {
  const item = findItem(state.sale, itemID);
  return {
    item: getItemName(itemID),
    itemLimit: item ? getItemLimit(item, state.sale) : "",
    minimum: item?.min_quantity ?? 1,
    required: new Intl.ListFormat(state.language, { type: "disjunction" }).format(
      item?.requires?.map(getItemName) ?? [],
    ),
  };
}

/**
 * Returns the item's own limit, minimum and requirement, or "" if it has none.
 * @param {Item} item
 * @param {boolean} isRequirementPaid
 */
export function describeItemRules(item, isRequirementPaid) {
  /** @type {("needs" | "needsPaid" | "itemLimit" | "itemMinimum")[]} */
  const keys = [];
  if (item.requires) keys.push(isRequirementPaid ? "needsPaid" : "needs");
  if (item.requires || item.limit_per_buyer) keys.push("itemLimit");
  if (item.min_quantity) keys.push("itemMinimum");
  return keys.map((key) => formatMessage(key, getItemValues(item.id))).join(" · ");
}

/**
 * Returns the text for an error. A stock error names its item only if `hasSeveralItems` is set.
 * @param {ItemError} error
 * @param {boolean} hasSeveralItems
 * @param {"error" | "reason"} [prefix] As for `formatErrorCode`.
 */
export function formatItemError({ code, item: itemID }, hasSeveralItems, prefix = "error") {
  const item = findItem(state.sale, itemID);
  // A response does not distinguish the item's limit_per_buyer from the sale's.
  const isItemLimitPossible = code === "limit_per_buyer" && (item?.limit_per_buyer || item?.requires);
  const prefixes = hasSeveralItems && itemID ? [`cart_${prefix}`, "cart_error", prefix] : [prefix];
  return formatErrorCode(isItemLimitPossible ? "over_limit" : code, prefixes, getItemValues(itemID));
}
