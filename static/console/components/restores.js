// Restore incidents: MySQL was restored to a state older than the one in Redis.
/** @import { LostOrder, Restore } from "../lib/types.js" */
import { encodePath, getErrorMessage, getJSON, sendWrite } from "../lib/api.js";
import { capitalize } from "../lib/code-descriptions.js";
import { h, renderButton } from "../lib/dom.js";
import { formatCountOf, formatLocalAndUTC } from "../lib/format.js";
import { describeLineItem } from "../lib/orders.js";
import { showDialog, showToast } from "./dialog.js";
import { renderBanner, renderCaptionedText, renderEmptyState, renderStateBadge, renderTable } from "./elements.js";
import { createPager, PAGE_SIZE } from "./pager.js";

export async function getOpenRestores() {
  /** @type {{restores: Restore[]}} */
  const { restores } = await getJSON("/restores");
  return restores.filter((restore) => restore.open);
}

/**
 * Returns a sentence about the units that a resume would sell twice, or the empty string.
 * @param {Restore} restore
 */
export function describeUnrecordedUnits({ unrecorded_paid_units }) {
  const entries = Object.entries(unrecorded_paid_units ?? {});
  if (entries.length === 0) return "";
  const unitsText = entries.map(([item, count]) => `${formatCountOf(count, "unit")} of ${item}`).join(", ");
  return `Paid, but not in MySQL: ${unitsText}. Lower the stock by as much before you resume, or they are sold twice.`;
}

/** @param {LostOrder} order */
function renderOrderRow({ id, buyer, line_items, state, ledger_state }) {
  // MySQL may no longer have the sale, so the items appear by id.
  const unitsText = line_items.map((lineItem) => describeLineItem({ items: [] }, lineItem)).join(", ");
  const orderCell = renderCaptionedText(unitsText, h("code", {}, id));
  return [orderCell, buyer, renderStateBadge(state), ledger_state ? renderStateBadge(ledger_state) : "Missing"];
}

/** @param {string} saleId */
async function showLostOrders(saleId) {
  const controller = new AbortController();
  const pager = createPager(controller.signal, async (afterId) => {
    const cursor = afterId && encodePath`&after=${afterId}`;
    /** @type {{orders: LostOrder[]}} */
    const { orders } = await getJSON(encodePath`/restores/${saleId}/orders?limit=${PAGE_SIZE + 1}` + cursor);
    const rows = orders.slice(0, PAGE_SIZE).map(renderOrderRow);
    const headings = ["Order", "Buyer", "Before the restore", "In MySQL now"];
    const content =
      rows.length > 0 ? renderTable("Lost orders", headings, rows) : renderEmptyState("No order was lost.");
    return { keys: orders.map(({ id }) => id), content };
  });
  try {
    await pager.loadFirstPage();
    await showDialog({ title: "Orders that the restore lost", content: [pager.element] });
  } catch (error) {
    showToast(capitalize(getErrorMessage(error)), "bad");
  }
  controller.abort();
}

/** @param {string} saleId */
function dismissRestore(saleId) {
  return showDialog({
    title: `Dismiss the incident of ${saleId}?`,
    description: "Do this once you have dealt with its lost orders, and will not create the sale again.",
    confirmLabel: "Dismiss",
    isDestructive: true,
    onConfirm: () => sendWrite("DELETE", encodePath`/restores/${saleId}`),
    successMessage: "The incident is dismissed.",
  });
}

/** @param {Restore} restore */
export function renderRestoreBanner(restore) {
  const { sale, sale_missing, detected_at, lost_orders } = restore;
  const stateText = sale_missing
    ? "MySQL no longer has the sale. If you create it again, it starts paused."
    : "Until you resume the sale, nobody can order and no hold expires.";
  const attributes = { class: "small", "data-sale": sale };
  return renderBanner(
    "bad",
    h(
      "p",
      {},
      h("b", {}, `MySQL was restored to an older state of ${sale}. `),
      `Detected on ${formatLocalAndUTC(detected_at)}, with ${formatCountOf(lost_orders, "lost order")}. `,
      `${stateText} ${describeUnrecordedUnits(restore)}`,
    ),
    h(
      "div",
      { class: "tools restore" },
      renderButton("Show the lost orders", () => showLostOrders(sale), attributes),
      sale_missing && renderButton("Dismiss", () => dismissRestore(sale), attributes),
    ),
  );
}
