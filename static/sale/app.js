import { detectLanguage, switchLanguage } from "./i18n/language.js";
import { addClickListener } from "./lib/dom.js";
import { isOpen } from "./lib/order-rules.js";
import { cancelOrder, clearPaidCart, submitPurchase } from "./model/actions.js";
import { syncCaptchaState } from "./model/captcha.js";
import { getCart, listAlternatives, refreshCart } from "./model/cart.js";
import { runClockTick, syncClock } from "./model/clock.js";
import { scheduleCouponCheck } from "./model/coupon.js";
import { pollOrders } from "./model/orders.js";
import { readSession, signOutEverywhere } from "./model/session.js";
import { addObserver, state } from "./model/state.js";
import { pollStatus } from "./model/status.js";
import { buyButton, renderBuyButton, renderMessages } from "./views/action-bar.js";
import { initCancelDialog, renderCancelDialog } from "./views/cancel-dialog.js";
import { initCaptchaForm, renderCaptcha } from "./views/captcha.js";
import { renderCountdown } from "./views/countdown.js";
import { initMissingInput, revealFirstChallenge } from "./views/missing-input.js";
import { renderHoldNotification, requestNotificationPermission } from "./views/notification.js";
import { orderCard, renderOrder, renderOtherOrders } from "./views/order.js";
import { renderProduct } from "./views/product.js";
import { initSelectionForm, renderSelectionForm, selectionForm } from "./views/selection.js";

/** Moves the keyboard focus to a usable element, because a disabled or hidden button loses it. */
function restoreFocus() {
  (isOpen(state.order) || buyButton.disabled ? orderCard : buyButton).focus();
}

/** Polls immediately: timers stop during device sleep, and another device may have changed the buyer's orders. */
function refreshState() {
  if (document.hidden) return;
  void syncClock();
  void pollStatus();
  void pollOrders();
}

export async function purchaseCart() {
  const mayHaveOrder = await submitPurchase(listAlternatives(getCart()));
  if (mayHaveOrder) refreshCart();
  restoreFocus();
}

function addEventListeners() {
  selectionForm.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!buyButton.disabled) void purchaseCart();
  });
  initCancelDialog(() => void cancelOrder().then(restoreFocus));
  addClickListener("language", switchLanguage);
  addClickListener("sign-out", signOutEverywhere);
  addClickListener("notify", requestNotificationPermission);
  document.addEventListener("visibilitychange", refreshState);
  addEventListener("online", refreshState);
  addEventListener("focus", pollOrders);
  addEventListener("hashchange", () => {
    readSession();
    void pollOrders();
  });
}

/** @param {(() => void)[]} cartRenderers */
export function startPage(cartRenderers) {
  addEventListeners();
  initSelectionForm();
  initCaptchaForm();
  initMissingInput();
  detectLanguage();
  readSession();
  addObserver(syncCaptchaState);
  addObserver(scheduleCouponCheck);
  addObserver(clearPaidCart);
  // The action bar renders before the order and the captcha, because their scrollIntoView calls depend on its height.
  for (const render of [
    renderProduct,
    renderCountdown,
    renderSelectionForm,
    renderBuyButton,
    renderMessages,
    ...cartRenderers,
    renderCaptcha,
    revealFirstChallenge,
    renderOrder,
    renderOtherOrders,
    renderCancelDialog,
    renderHoldNotification,
  ]) {
    addObserver(render);
  }
  runClockTick();
  void syncClock();
  void pollStatus();
  void pollOrders();
}
