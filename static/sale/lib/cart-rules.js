// Pure functions of a cart: unit limits, minimums, add-ons and totals. The cart of a one-item sale has one line.
/** @import { Cart, CartLine, Item, ItemError, LineItem, Order, Sale } from "./types.js" */

/** @type {WeakMap<Sale, Map<string, Item>>} A sale may have thousands of items, and each render reads them all. */
const itemIndexes = new WeakMap();

/**
 * @param {Sale} sale
 * @param {string | undefined} itemID
 */
export function findItem(sale, itemID = "") {
  if (!itemIndexes.has(sale)) itemIndexes.set(sale, new Map(sale.items.map((item) => [item.id, item])));
  return itemIndexes.get(sale)?.get(itemID);
}

/**
 * @param {Item} item
 * @param {number} quantity
 * @param {Sale} sale
 * @returns {CartLine}
 */
export function createCartLine({ id, name, price }, quantity, { currency }) {
  return { item: id, quantity, name, price, currency };
}

/**
 * Returns the lines at the current prices, without those whose item was removed.
 * @param {LineItem[]} lines
 * @param {Sale} sale
 */
export function refreshLines(lines, sale) {
  return lines.flatMap((line) => {
    const item = findItem(sale, line.item);
    return item ? [createCartLine(item, line.quantity, sale)] : [];
  });
}

/**
 * Returns the unrefunded units of the lines whose item matches.
 * @param {LineItem[]} lines
 * @param {(itemID: string) => boolean} isMatch
 */
export function countUnits(lines, isMatch = () => true) {
  return lines.reduce((sum, line) => sum + (isMatch(line.item) ? line.quantity - (line.refunded_quantity ?? 0) : 0), 0);
}

/**
 * Returns the lines that count toward the buyer's limits: those of `cart` and of the paid orders.
 * @param {LineItem[]} cart
 * @param {Order[]} orders
 */
function listCountedLines(cart, orders) {
  return [...cart, ...orders.flatMap((order) => (order.state === "paid" ? order.line_items : []))];
}

/**
 * Returns how many more units the sale's limit_per_buyer allows. Add-ons do not count toward it.
 * @param {LineItem[]} cart
 * @param {Order[]} orders
 * @param {Sale} sale
 */
export function countRemainingUnits(cart, orders, sale) {
  return sale.limit_per_buyer - countUnits(listCountedLines(cart, orders), (id) => !findItem(sale, id)?.requires);
}

/**
 * @param {Item} item
 * @param {Sale} sale
 */
export function getItemLimit(item, sale) {
  return item.limit_per_buyer ?? sale.limit_per_buyer;
}

/**
 * @param {Item} item
 * @param {Order[]} orders
 * @param {Sale} sale
 */
function countRemainingItemUnits(item, orders, sale) {
  return getItemLimit(item, sale) - countUnits(listCountedLines([], orders), (id) => id === item.id);
}

/**
 * Returns the largest quantity that the limits allow for an order of only `item`.
 * @param {Item} item
 * @param {Order[]} orders
 * @param {Sale} sale
 */
export function getMaxQuantity(item, orders, sale) {
  const saleUnits = item.requires ? Infinity : countRemainingUnits([], orders, sale);
  return Math.min(saleUnits, countRemainingItemUnits(item, orders, sale));
}

/**
 * Returns false for an add-on unless `cart` or a paid order has an item that it requires.
 * @param {Item | undefined} item
 * @param {LineItem[]} cart
 * @param {Order[]} orders
 */
export function isRequirementMet(item, cart, orders) {
  const requiredIDs = item?.requires;
  return !requiredIDs || countUnits(listCountedLines(cart, orders), (id) => requiredIDs.includes(id)) > 0;
}

/**
 * Returns the code of the upper limit that `line` exceeds as a part of `cart`, or "".
 * @param {LineItem} line
 * @param {LineItem[]} cart
 * @param {Order[]} orders
 * @param {Sale} sale
 */
export function checkLimits(line, cart, orders, sale) {
  const item = findItem(sale, line.item);
  if (!item) return "not_found";
  if (!item.requires && countRemainingUnits(cart, orders, sale) < 0) return "sale_limit";
  if (line.quantity > countRemainingItemUnits(item, orders, sale)) return "item_limit";
  return cart.length > sale.max_line_items ? "max_line_items" : "";
}

/**
 * Returns the first rule of the sale that `cart` violates. It does not check stock.
 * @param {LineItem[]} cart
 * @param {Order[]} orders
 * @param {Sale} sale
 * @returns {ItemError | undefined}
 */
export function findCartError(cart, orders, sale) {
  return cart
    .map((line) => {
      const item = findItem(sale, line.item);
      const code =
        checkLimits(line, cart, orders, sale) ||
        (line.quantity < (item?.min_quantity ?? 1) ? "min_quantity" : "") ||
        (isRequirementMet(item, cart, orders) ? "" : "requirement_not_met");
      return { code, item: line.item };
    })
    .find(({ code }) => code);
}

/**
 * Returns the total of `cart` at the current prices, before any coupon.
 * @param {LineItem[]} cart
 * @param {Sale} sale
 */
export function computeTotal(cart, sale) {
  const total = refreshLines(cart, sale).reduce((sum, line) => sum + Number(line.price) * line.quantity, 0);
  return total.toFixed(sale.decimals);
}

/**
 * Returns `cart` with `quantity` units of `item`, in the sale's item order and without removed items.
 * An existing line keeps its selected price, so that a price change stays reported.
 * @param {Cart} cart
 * @param {Item} item
 * @param {number} quantity
 * @param {Sale} sale
 */
export function setQuantity(cart, item, quantity, sale) {
  const linesByID = new Map(cart.map((line) => [line.item, line]));
  linesByID.set(item.id, { ...(linesByID.get(item.id) ?? createCartLine(item, 0, sale)), quantity });
  return sale.items.flatMap(({ id }) => linesByID.get(id) ?? []).filter((line) => line.quantity > 0);
}

/**
 * Returns the quantity after a step of 1 or -1. The quantities between 0 and min_quantity are skipped.
 * @param {Item} item
 * @param {number} quantity
 * @param {number} step
 */
export function stepQuantity({ min_quantity: minQuantity = 1 }, quantity, step) {
  if (quantity + step >= minQuantity) return quantity + step;
  return step > 0 ? minQuantity : 0;
}

/**
 * Returns `cart` without the excluded items, and without the add-ons that depend on them.
 * @param {Cart} cart
 * @param {(itemID: string) => boolean} isExcluded
 * @param {Order[]} orders
 * @param {Sale} sale
 * @returns {Cart}
 */
export function excludeItems(cart, isExcluded, orders, sale) {
  const rest = cart.filter(({ item }) => !isExcluded(item) && isRequirementMet(findItem(sale, item), cart, orders));
  return rest.length < cart.length ? excludeItems(rest, isExcluded, orders, sale) : rest;
}

/**
 * Returns whether both lists have the same quantities of the same items.
 * @param {LineItem[]} first
 * @param {LineItem[]} second
 */
export function hasSameUnits(first, second) {
  return (
    first.length === second.length &&
    first.every((line) => second.some(({ item, quantity }) => item === line.item && quantity === line.quantity))
  );
}
