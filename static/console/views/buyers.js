// The Buyers tab: searches for a buyer and lists their orders.
/** @import { BuyerRecord, BuyerSearch, Order, SaleContext } from "../lib/types.js" */
import { KEEP_OPEN, showDialog } from "../components/dialog.js";
import {
  renderBadge,
  renderBanner,
  renderCaptionedText,
  renderCard,
  renderEmptyState,
  renderStateBadge,
  renderTable,
  renderTimestamp,
} from "../components/elements.js";
import { renderField, renderForm } from "../components/form.js";
import { startPolling } from "../components/polling.js";
import { showRefundDialog } from "../components/refund-dialog.js";
import { confirmDeadline, renderDeadlineField } from "../components/sale-controls.js";
import { ApiError, encodePath, getJSON, getOptionalJSON, sendWrite } from "../lib/api.js";
import { h, renderButton, updateChildren } from "../lib/dom.js";
import { formatMoney, sumBy } from "../lib/format.js";
import { countRemainingUnits, describeLineItem, describeOrderDetails, describeOrderState } from "../lib/orders.js";

const ORDER_ID_PATTERN = /^[0-9a-f]{32}$/i;
const REFRESH_INTERVAL_MS = 3000;

/**
 * @param {SaleContext} context
 * @param {Order} order
 * @param {() => Promise<void>} reload
 */
function renderOrderActions(context, order, reload) {
  const isRefund = order.state === "paid";
  /** @type {(action: string, body: object) => Promise<boolean>} */
  const sendOrderAction = (action, body) =>
    sendWrite("POST", encodePath`/orders/${order.id}/${action}`, { body }).finally(reload);
  const extendHold = () =>
    showDialog({
      title: "Extend this hold",
      content: [renderDeadlineField(order.expires_at ?? "")],
      confirmLabel: "Extend",
      onConfirm: async (values) =>
        (await confirmDeadline(context, values.expires_at)) ? sendOrderAction("extend", values) : KEEP_OPEN,
      successMessage: "The hold is extended.",
    });
  const cancelOrder = () =>
    showDialog({
      title: isRefund ? "Cancel this paid order?" : "Cancel this order?",
      description:
        "Its units go back on sale, and this cannot be undone." +
        (isRefund ? " Seckill moves no money: refund the payment in your shop." : ""),
      confirmLabel: "Cancel the order",
      isDestructive: true,
      onConfirm: () => sendOrderAction("cancel", { refund: isRefund }),
      successMessage: "The order is cancelled.",
    });
  const refundPart = () => showRefundDialog(context.live.sale, order, reload);
  const isDivisible = isRefund && sumBy(order.line_items, countRemainingUnits) > 1;
  const refundLabel = isDivisible ? "Refund all" : "Refund";
  return h(
    "div",
    // `updateChildren` replaces the buttons, and the order captured by their listeners, only if an attribute differs.
    { class: "tools", "data-order": `${order.id} ${order.version}` },
    order.state === "held" && renderButton("Extend", extendHold, { class: "small" }),
    isDivisible && renderButton("Refund part", refundPart, { class: "small risky refund-part" }),
    ["queued", "waiting", "held", "paid"].includes(order.state) &&
      renderButton(isRefund ? refundLabel : "Cancel", cancelOrder, { class: "small risky cancel" }),
  );
}

/**
 * @param {SaleContext} context
 * @param {BuyerRecord} record
 * @param {() => Promise<void>} reload
 */
function renderBuyerCard(context, { buyer, spellings, orders, blocked, allowed, invited, presales = [] }, reload) {
  const { sale } = context.live;
  const body = blocked ? { remove: spellings } : { add: spellings.map((value) => ({ value })) };
  const toggleBlock = () =>
    showDialog({
      title: blocked ? "Unblock this buyer?" : "Block this buyer?",
      description: blocked
        ? `${buyer} can order again.`
        : `${buyer} can order in no sale. The orders that they have stay.`,
      confirmLabel: blocked ? "Unblock" : "Block",
      isDestructive: !blocked,
      onConfirm: () => sendWrite("PATCH", "/lists/block/buyer", { body }).finally(reload),
      successMessage: blocked ? "The buyer is unblocked." : "The buyer is blocked.",
    });
  const toolbar = [
    blocked && renderBadge("Blocked", "bad"),
    allowed && renderBadge("On the allow list", "info"),
    sale.invite_only && (invited ? renderBadge("Invited", "good") : renderBadge("Not invited", "warn")),
    ...presales.map((id) => renderBadge(`Invited to presale ${id}`, "good")),
    renderButton(blocked ? "Unblock" : "Block", toggleBlock, { class: "small risky block", "data-buyer": buyer }),
  ];
  const rows = orders
    .toSorted((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at))
    .map((order) => [
      renderCaptionedText(
        h(
          "span",
          { class: "line-items" },
          order.line_items.map((lineItem) => h("span", {}, describeLineItem(sale, lineItem))),
        ),
        h("code", {}, order.id),
      ),
      renderStateBadge(order.state),
      renderCaptionedText(describeOrderState(order), describeOrderDetails(sale, order)),
      renderTimestamp(order.created_at),
      renderTimestamp(order.updated_at),
      renderCaptionedText(order.total ? formatMoney(order.total, order.currency) : "–", order.coupon),
      renderOrderActions(context, order, reload),
    ]);
  const headings = ["Order", "State", "What happened", "Asked", "Last change", "#Total", "Actions"];
  const emptyText =
    "No order in this sale. " +
    "A request that the edge turned away, as when all units were held, leaves no record of its buyer.";
  return renderCard(
    buyer,
    { toolbar },
    rows.length > 0 ? renderTable(`Orders of ${buyer}`, headings, rows) : renderEmptyState(emptyText),
  );
}

/**
 * @param {SaleContext} context
 * @param {string} [orderId] The initial search query.
 */
export async function renderBuyersTab(context, orderId) {
  const results = h("div", { class: "stack", id: "found", "aria-live": "polite" });

  let currentQuery = "";
  let latestRequestId = 0;
  let pendingCount = 0;

  /**
   * Returns the buyer of the order with the id `inputText`, or `inputText` itself if there is no such order.
   * For an order of another sale, it redirects to that sale and returns null.
   * @param {string} inputText
   */
  async function resolveOrderId(inputText) {
    const id = inputText.normalize("NFKC").replace(/[\p{Cf}\s]/gu, "");
    /** @type {Order | null} */
    const order = ORDER_ID_PATTERN.test(id) ? await getOptionalJSON(`/orders/${id}`) : null;
    if (!order || order.sale === context.live.sale.id) return order?.buyer ?? inputText;
    location.hash = `#/sales/${order.sale}/buyers/${order.id}`;
    return null;
  }

  /** @param {string} query */
  async function showBuyers(query) {
    const requestId = ++latestRequestId;
    pendingCount++;
    /** @type {BuyerSearch} */
    const searchResult = await getJSON(context.path + encodePath`/buyers?text=${query}`).finally(() => pendingCount--);
    if (requestId !== latestRequestId) return;
    currentQuery = query;
    updateChildren(
      results,
      searchResult.queued_unknown &&
        renderBanner("warn", "Redis is unavailable, so an order that is still queued may be missing."),
      // The reload follows a write, so its error is ignored here; the next poll reports it.
      searchResult.buyers.map((record) =>
        renderBuyerCard(context, record, () => showBuyers(currentQuery).catch(() => {})),
      ),
    );
  }

  /** @param {string} inputText */
  async function searchBuyers(inputText) {
    const query = await resolveOrderId(inputText);
    if (query === null) return;
    await showBuyers(query).catch((error) => {
      if (error instanceof ApiError) for (const fieldError of error.errors) fieldError.field = "buyer";
      throw error;
    });
  }

  void startPolling(
    context.signal,
    REFRESH_INTERVAL_MS,
    async () => currentQuery && pendingCount === 0 && showBuyers(currentQuery),
  );
  const label = "Buyer's id, e-mail address, phone number or order id";
  const searchField = renderField("buyer", label, { kind: "search", required: true, value: orderId });
  searchField.querySelector("input")?.setAttribute("autofocus", "");
  if (orderId) await searchBuyers(orderId);
  const searchForm = renderForm(
    ({ buyer }) => searchBuyers(buyer),
    [searchField],
    [h("button", { class: "primary" }, "Look up")],
  );
  return [h("div", { class: "card finder" }, searchForm), results];
}
