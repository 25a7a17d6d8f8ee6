// The card of the current order, and the list of the buyer's other orders.
/** @import { Order } from "../lib/types.js" */
import { formatCount, formatDuration, formatMoney, getCountdownParts } from "../i18n/format.js";
import { describeChanges, formatItemError, formatLineItem } from "../i18n/items.js";
import { formatMessage } from "../i18n/language.js";
import { createElement, getElement, setLink, setText, setVisible } from "../lib/dom.js";
import { getOrderKind, getReachedLimit, isLastAttempt, isOpen } from "../lib/order-rules.js";
import { findPurchasedOrder, listOrderPriceChanges } from "../lib/purchase-rules.js";
import { getServerTime } from "../model/clock.js";
import { isEntryPeriod } from "../model/selectors.js";
import { state } from "../model/state.js";

export const orderCard = getElement("order", HTMLElement);

let renderedListKey = "";

/** @param {Order} order */
const getKind = (order) => getOrderKind(order, state.status, isEntryPeriod());

/**
 * Returns one line of text for each line item.
 * @param {Order} order
 */
function formatLineItems({ line_items: lineItems }) {
  const lines = lineItems.map((line) => {
    const total = lineItems.length > 1 && line.total && formatMoney(line.total);
    const refund = line.refunded_quantity && formatMessage("refundedUnits", { count: line.refunded_quantity });
    return [formatLineItem(line), total, refund].filter(Boolean).join(" · ");
  });
  return lines.join("\n");
}

/**
 * Returns the buyer's request if it created `order`.
 * @param {Order} order
 */
function findPurchase(order) {
  const { purchase, orders } = state;
  return purchase && findPurchasedOrder(purchase, orders) === order ? purchase : null;
}

/** @param {Order} order */
function describeReason({ reason = "", rejected_item: rejectedItem, line_items: lineItems }) {
  const limit = reason === "limit_reached" && !rejectedItem && getReachedLimit(state.orders, state.sale);
  const item = rejectedItem ?? (reason === "requirement_not_met" ? lineItems[0].item : "");
  return formatItemError({ code: limit || reason, item }, Boolean(rejectedItem), "reason");
}

/** @param {Order} order */
function describeOrder(order) {
  const kind = getKind(order);
  if (kind === "rejected" || kind === "cancelled") return describeReason(order);
  if (kind !== "held") return formatMessage(`description_${kind}`);
  if (getServerTime() >= Date.parse(order.expires_at ?? "")) return formatMessage("description_overdue");
  return formatMessage(isLastAttempt(order, state.orders, state.sale) ? "description_lastHold" : "description_held");
}

/**
 * Returns why the total of an open order differs from what the buyer expects, or "".
 * @param {Order} order
 */
function describeTotal(order) {
  const purchase = findPurchase(order);
  const sentences = describeChanges(purchase ? listOrderPriceChanges(purchase, order, state.sale) : []);
  if (order.coupon_error) sentences.unshift(formatMessage(`applied_${order.coupon_error}`));
  return sentences.join(" ");
}

/**
 * Returns which of the buyer's ranked choices was granted, or "".
 * @param {Order} order
 */
function describeChoice(order) {
  const isGranted = order.choice !== undefined && (isOpen(order) || order.state === "paid");
  return isGranted ? formatMessage("choiceGranted", { number: Number(order.choice) + 1 }) : "";
}

export function renderOrder() {
  const { order } = state;
  setVisible("order", order !== null);
  const title = order ? formatMessage(`title_${getKind(order)}`) : "";
  // This text replaces the Buy button, so that a repeated tap on Buy activates no control.
  const countdown = order && formatRemainingTime(order);
  setText("order-status", countdown ? `${formatMessage("timeLeft")} ${countdown}` : isOpen(order) ? title : "");
  if (!order) return setText("announcement", "");
  const description = describeOrder(order);
  const note = `${describeChoice(order)} ${isOpen(order) ? describeTotal(order) : ""}`.trim();
  setText("order-title", title);
  setText("order-about", description);
  setText("order-note", note);
  setText("announcement", `${title} ${description} ${note}`);
  renderOrderDetails(order);

  setLink("checkout", formatMessage("checkout"), order.state === "held" ? order.checkout_url : "");
  setText("cancel", isOpen(order) ? formatMessage(order.state === "waiting" ? "leaveWaitlist" : "cancel") : "");
  getElement("cancel", HTMLButtonElement).disabled = state.isBusy;
  if (orderCard.dataset.state !== order.state) orderCard.scrollIntoView({ block: "nearest" });
  orderCard.dataset.state = order.state;
}

/** @param {Order} order */
function renderOrderDetails(order) {
  const { position, wait_seconds: waitSeconds, rank, total } = order;
  const isOpenOrPaid = isOpen(order) || order.state === "paid";
  const isUndecided = ["queued", "entered", "undecided"].includes(getKind(order));
  const furtherChoices = (isUndecided && findPurchase(order)?.alternatives.slice(1).flat()) || [];
  const details = {
    timeLeft: formatRemainingTime(order),
    position: position === 1 ? formatMessage("firstPosition") : position ? formatCount(position) : "",
    wait: waitSeconds ? formatMessage("approximateDuration", { time: formatDuration(waitSeconds, Math.ceil) }) : "",
    yourItem: formatLineItems(order),
    furtherChoices: furtherChoices.map(formatLineItem).join("\n"),
    total: isOpenOrPaid && total ? formatMoney(total) : "",
    refunded: order.refunded_total ? formatMoney(order.refunded_total) : "",
    rank: rank ? formatCount(rank) : "",
    entry: order.entry ?? "",
    orderNumber: isOpenOrPaid ? order.id : "",
  };
  getElement("yourItem", HTMLElement).classList.toggle("line-items", order.line_items.length > 1);
  for (const name of /** @type {(keyof typeof details)[]} */ (Object.keys(details))) {
    const labelKey = name === "yourItem" && order.line_items.length > 1 ? "yourItems" : name;
    setText(`${name}-label`, details[name] && formatMessage(labelKey));
    setText(name, details[name]);
  }
}

/** @param {Order} order */
function formatRemainingTime(order) {
  const remainingMs = Date.parse(order.expires_at ?? "") - getServerTime();
  if (order.state !== "held" || Number.isNaN(remainingMs)) return "";
  const { days, hours, minutes, seconds } = getCountdownParts(remainingMs);
  const totalHours = Number(days) * 24 + Number(hours);
  return `${totalHours ? `${totalHours}:` : ""}${minutes}:${seconds}`;
}

export function renderOtherOrders() {
  const rows = state.orders
    .filter((order) => order !== state.order)
    .reverse()
    .map((order) => {
      const isCart = order.line_items.length > 1;
      const total = order.state === "paid" && order.total ? formatMoney(order.total) : "";
      const amounts = [
        total && (isCart ? `${formatMessage("total")} ${total}` : total),
        order.refunded_total && `${formatMessage("refunded")} ${formatMoney(order.refunded_total)}`,
      ];
      const summary = [formatLineItems(order), ...amounts].filter(Boolean).join(isCart ? "\n" : " · ");
      return [formatMessage(`title_${getKind(order)}`), summary, order.id];
    });
  setVisible("other-orders", rows.length > 0);
  setText("other-orders-title", formatMessage("otherOrders"));
  // Replacing unchanged rows would clear a text selection, such as an order number being copied.
  const listKey = JSON.stringify(rows);
  if (listKey === renderedListKey) return;
  renderedListKey = listKey;
  getElement("other-orders-list", HTMLElement).replaceChildren(
    ...rows.map((cells) => createElement("li", {}, ...cells.map((text) => createElement("p", {}, text)))),
  );
}
