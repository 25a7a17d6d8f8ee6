// The action bar: messages, the selection, and the Buy button or the sign-in link.
/** @import { Cart } from "../lib/types.js" */
import { formatMoney } from "../i18n/format.js";
import { describeChanges, formatItemError } from "../i18n/items.js";
import { formatMessage } from "../i18n/language.js";
import { computeTotal, countUnits, refreshLines } from "../lib/cart-rules.js";
import { getElement, setLink, setText } from "../lib/dom.js";
import { getReachedLimit, isOpen } from "../lib/order-rules.js";
import { getButtonState, isPurchasable, listSelectionChanges } from "../lib/purchase-rules.js";
import { needsPass } from "../model/captcha.js";
import { findRequestError, getCart, getChoices, isCartSale } from "../model/cart.js";
import {
  getActiveSession,
  getBuyerOpeningMs,
  getCartStockState,
  getPhase,
  getPresale,
  getStockState,
  isAccessDenied,
  isDrawPending,
  isEntryPeriod,
} from "../model/selectors.js";
import { getLoginURL } from "../model/session.js";
import { state } from "../model/state.js";

export const buyButton = getElement("buy", HTMLButtonElement);

/**
 * @param {Cart} cart
 * @returns {{label: string, isEnabled?: boolean}}
 */
export function getButtonProperties(cart) {
  const { sale, session, access } = state;
  if (state.isBusy) {
    const seconds = Math.ceil((state.retryAt - performance.now()) / 1000);
    const retryMessageKey = state.errorCode === "rate_limited" ? "button_wait" : "button_retry";
    return { label: formatMessage(seconds > 0 ? retryMessageKey : "button_busy", { seconds }) };
  }
  const stockState = getCartStockState(cart);
  const isMembershipUnknown = session && !state.hasLoadedOrders && state.status?.presales?.length;
  const { label, isEnabled } = getButtonState({
    phase: isMembershipUnknown && getPhase() === "scheduled" ? "loading" : getPhase(),
    access,
    reachedLimit: getReachedLimit(state.orders, sale),
    stockState,
    isLoading: session !== null && (!state.hasLoadedOrders || (sale.invite_only && access === "unknown")),
    hasSelection: refreshLines(cart, sale).length > 0,
    isInvalid: Boolean(findRequestError(cart)),
    needsCaptcha: needsPass(),
    isEntryPeriod: isEntryPeriod(),
    isDrawPending: isDrawPending(),
  });
  // The stock state of one item does not describe a cart of several.
  const isPartlyShort = cart.length > 1 && label === stockState && !isEnabled;
  return { label: formatMessage(`button_${isPartlyShort ? "invalid" : label}`), isEnabled };
}

export function renderBuyButton() {
  const session = getActiveSession();
  const hasOpenOrder = isOpen(state.order);
  const { label, isEnabled = false } = getButtonProperties(getCart());
  const signInURL = session || hasOpenOrder ? "" : getLoginURL();
  setText("buy", hasOpenOrder || signInURL ? "" : label);
  buyButton.disabled = !isEnabled || !session || hasOpenOrder;
  const isSaleOver = getPhase() === "closed" || getCartStockState(isCartSale() ? [] : state.cart) === "sold_out";
  const signInKey = getPresale().kind === "signIn" ? "signInForPresale" : "signIn";
  setLink("sign-in", formatMessage(isSaleOver ? "signInForOrders" : signInKey), signInURL);
  const expiresBeforeOpening = session && session.expiresAtMs <= getBuyerOpeningMs();
  setText(
    "hint",
    !session && !state.sale.login_url
      ? formatMessage("noLogin")
      : expiresBeforeOpening
        ? formatMessage("signInAgain")
        : "",
  );
}

/**
 * Returns the error that prevents ordering `cart`, if no other message reports it.
 * @param {Cart} cart
 */
function findSelectionError(cart) {
  const error = state.stepError ?? findRequestError(cart);
  if (error) return error.code === "not_found" ? undefined : error;
  if (cart.length < 2 || getPhase() !== "open") return undefined;
  const item = cart.find((line) => !isPurchasable(getStockState(line.item)))?.item;
  return item ? { code: getStockState(item) === "sold_out" ? "sold_out" : "all_held", item } : undefined;
}

/** @param {Cart} cart */
function describeSelection(cart) {
  const { coupon, sale } = state;
  const lines = refreshLines(cart, sale);
  if (!lines.length) return formatMessage("noSelection");
  const [{ quantity, price, name }] = lines;
  if (!isCartSale()) return `${quantity} × ${formatMoney(price)} · ${name}`;
  const values = { total: formatMoney(computeTotal(lines, sale)), count: countUnits(lines) };
  return formatMessage(coupon ? "cartSubtotal" : "cartTotal", values);
}

export function renderMessages() {
  const { sale, order, statusError, errorCode, errorItem } = state;
  const cart = getCart();
  const isOrderingPhase = !isOpen(order) && getPhase() !== "closed";
  const restriction = isAccessDenied() ? state.access : getReachedLimit(state.orders, sale);
  const canSelect = isOrderingPhase && !restriction;
  const responseError = errorCode && !(canSelect && state.stepError) && { code: errorCode, item: errorItem };
  const restrictionError = isOrderingPhase && restriction && { code: restriction, item: "" };
  const error = responseError || restrictionError || (canSelect && findSelectionError(cart));
  setText("problem", error ? formatItemError(error, cart.length + getChoices().length > 1) : "");
  setText("notice", state.status?.notice ?? "");
  setText("offline", statusError && formatMessage(statusError));
  const isOrderUnknown = state.isOrderStale && (isOpen(order) || !state.hasLoadedOrders);
  setText("order-stale", isOrderUnknown && !statusError ? formatMessage("orderStale") : "");

  const changes = canSelect ? listSelectionChanges([...cart, ...getChoices()], sale) : [];
  setText("selection-change", describeChanges(changes).join(" "));
  setText("selection", canSelect ? describeSelection(cart) : "");
  // A stepper button does not announce its effect, so the total does.
  getElement("selection", HTMLElement).ariaLive = isCartSale() ? "polite" : "off";
}
