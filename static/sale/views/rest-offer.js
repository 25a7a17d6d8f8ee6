// The offer to order a cart without the item that is short.
/** @import { Cart } from "../lib/types.js" */
import { formatMoney } from "../i18n/format.js";
import { formatLineItem } from "../i18n/items.js";
import { formatMessage } from "../i18n/language.js";
import { computeTotal, excludeItems, findItem, hasSameUnits, refreshLines } from "../lib/cart-rules.js";
import { getElement, setText, setVisible } from "../lib/dom.js";
import { isOpen } from "../lib/order-rules.js";
import { isPurchasable } from "../lib/purchase-rules.js";
import { isCartSale } from "../model/cart.js";
import { getActiveSession, getStockState } from "../model/selectors.js";
import { state } from "../model/state.js";
import { getButtonProperties } from "./action-bar.js";

// Taps that are closer than this in time and in distance are treated as one repeated tap.
const REPEATED_TAP_MS = 1500;
const REPEATED_TAP_PX = 32;

const restButton = getElement("buy-rest", HTMLButtonElement);

/** @type {MouseEvent | undefined} */
let previousTap;
let wasPreviousTapOnButton = false;

/** Returns the orderable remainder of the cart, or no lines if no item is short. */
function getRest() {
  const { cart, order, orders, sale, errorCode, errorItem } = state;
  if (!isCartSale() || isOpen(order) || !getActiveSession()) return [];
  // Another tab or device has no cart, so it uses the rejected order's.
  const isRejected = order?.rejected_item && (!cart.length || hasSameUnits(cart, order.line_items));
  const lines = isRejected && !cart.length ? refreshLines(order.line_items, sale) : cart;
  const shortIDs = [errorCode && errorItem, isRejected && order.rejected_item];
  /** @param {string} id */
  const isShort = (id) => shortIDs.includes(id) || !findItem(sale, id) || !isPurchasable(getStockState(id));
  if (!lines.some(({ item }) => isShort(item))) return [];
  const rest = excludeItems(lines, isShort, orders, sale);
  return getButtonProperties(rest).isEnabled ? rest : [];
}

/**
 * Discards a repeated tap if `restButton` has appeared or disappeared under it. The button can appear over a stepper,
 * and the order card's controls can take its position.
 * @param {MouseEvent} event
 */
function discardRepeatedTap(event) {
  // A keyboard activation has no position.
  if (!event.detail) return;
  const { x = NaN, y = NaN, timeStamp = NaN } = previousTap ?? {};
  const isRepeated =
    event.timeStamp - timeStamp < REPEATED_TAP_MS && Math.hypot(event.x - x, event.y - y) < REPEATED_TAP_PX;
  const isOnButton = event.target === restButton;
  previousTap = event;
  if (isRepeated && isOnButton !== wasPreviousTapOnButton) {
    event.preventDefault();
    event.stopPropagation();
  } else {
    wasPreviousTapOnButton = isOnButton;
  }
}

/** @param {(cart: Cart) => void} onAccept */
export function initRestOffer(onAccept) {
  document.addEventListener("click", discardRepeatedTap, { capture: true });
  restButton.addEventListener("click", () => {
    const rest = getRest();
    if (rest.length) onAccept(rest);
  });
}

export function renderRestOffer() {
  const rest = getRest();
  setVisible("rest", rest.length > 0);
  setText("rest-items", rest.map(formatLineItem).join(" · "));
  setText("buy-rest", formatMessage("orderRest", { total: formatMoney(computeTotal(rest, state.sale)) }));
}
