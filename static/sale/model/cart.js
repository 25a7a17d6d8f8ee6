// The buyer's cart, further draw choices and coupon, which sessionStorage keeps across a reload or a redirect.
/** @import { Cart, State } from "../lib/types.js" */
import { findCartError, findItem, getMaxQuantity, refreshLines } from "../lib/cart-rules.js";
import { readStorage, writeStorage } from "../lib/storage.js";
import { isEntryPeriod } from "./selectors.js";
import { state, updateState } from "./state.js";

const cartStorageKey = `choice.${state.sale.id}`;

let isNavigating = false;

export function isCartSale() {
  return state.hasCartViews && state.sale.max_line_items > 1;
}

export function canRankChoices() {
  return state.hasCartViews && isEntryPeriod() && state.sale.items.length > 1;
}

/**
 * Navigates to the current page after an edit has enabled carts or ranked choices, which this script lacks.
 * A static copy of the page stays as it is, and so navigates only once and keeps ordering one item at a time.
 */
export function loadCartPageIfNeeded() {
  const { sale, session, isBusy } = state;
  const url = new URL(location.href);
  const isSessionStored = !session || readStorage("token") === session.token;
  if (!sale.needs_cart_views || isBusy || !isSessionStored || isNavigating) return;
  if (url.searchParams.get("revision") === String(sale.revision)) return;
  isNavigating = true;
  url.searchParams.set("revision", String(sale.revision));
  location.replace(url);
}

export function restoreCart() {
  const { cart = [], choices = [], coupon = "" } = JSON.parse(readStorage(cartStorageKey) || "{}");
  updateState({ cart, choices, coupon });
}

/** @param {Partial<State>} changes */
export function saveCart(changes) {
  updateState(changes);
  const { cart, choices, coupon } = state;
  writeStorage(cartStorageKey, JSON.stringify({ cart, choices, coupon }));
}

/**
 * Applies the buyer's input, which makes the last error obsolete unless its request is still being retried.
 * @param {Partial<State>} changes
 */
export function editCart(changes) {
  saveCart({ ...changes, stepError: null, errorCode: state.isBusy ? state.errorCode : "" });
}

/**
 * Returns the cart. A one-item sale reduces the quantity to the buyer's limit, as its quantity field does.
 * @returns {Cart}
 */
export function getCart() {
  const { cart, orders, sale } = state;
  const item = findItem(sale, cart[0]?.item);
  // An edit may have lowered max_line_items to 1, and the page does not pick one of the lines for the buyer.
  if (!isCartSale() && cart.length > 1) return [];
  if (isCartSale() || !item) return cart;
  const maxQuantity = Math.max(item.min_quantity ?? 1, getMaxQuantity(item, orders, sale));
  return [{ ...cart[0], quantity: Math.min(cart[0].quantity, maxQuantity) }];
}

/** Returns the further choices that apply to a request sent now, including those whose item was removed. */
export function getChoices() {
  return isEntryPeriod() ? state.choices : [];
}

/**
 * Returns the carts of a request for `cart`, best first.
 * @param {Cart} cart
 */
export function listAlternatives(cart) {
  const choices = canRankChoices() ? state.choices.filter(({ item }) => findItem(state.sale, item)) : [];
  return [cart, ...choices.map((line) => [line])];
}

/**
 * Returns the first rule that `cart` or a further choice violates.
 * @param {Cart} cart
 */
export function findRequestError(cart) {
  return listAlternatives(cart)
    .map((lines) => findCartError(lines, state.orders, state.sale))
    .find(Boolean);
}

/** Updates the selected prices after a purchase, because the order card then reports a price change. */
export function refreshCart() {
  const { cart, choices, sale } = state;
  // A removed item stays in the cart, so that it is still reported.
  const refreshedCart = cart.map((line) => refreshLines([line], sale)[0] ?? line);
  saveCart({ cart: refreshedCart, choices: refreshLines(choices, sale) });
}
