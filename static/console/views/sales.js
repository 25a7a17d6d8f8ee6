/** @import { Sale } from "../lib/types.js" */
import {
  renderBadge,
  renderCaptionedText,
  renderEmptyState,
  renderPageHeader,
  renderSaleBadge,
  renderTable,
  renderTimestamp,
} from "../components/elements.js";
import { startPolling } from "../components/polling.js";
import { getOpenRestores, renderRestoreBanner } from "../components/restores.js";
import { renderStockBar } from "../components/stock.js";
import { getJSON } from "../lib/api.js";
import { h, updateChildren } from "../lib/dom.js";
import { computeTotals, listQuotas } from "../lib/stock.js";

const REFRESH_INTERVAL_MS = 5000;

/** @param {Sale} sale */
function renderSaleRow(sale) {
  const { paid, held, stock } = computeTotals(sale);
  return [
    renderCaptionedText(h("a", { href: `#/sales/${sale.id}` }, sale.title), sale.id),
    h("div", { class: "tools" }, renderSaleBadge(sale, Date.now()), sale.test && renderBadge("Test", "warn")),
    renderTimestamp(sale.opens_at),
    renderTimestamp(sale.closes_at),
    renderStockBar(listQuotas(sale)),
    paid,
    held,
    stock,
  ];
}

/** @param {AbortSignal} signal */
export async function renderSalesView(signal) {
  const tableContainer = h("div", { class: "card" });
  const banners = h("div", { class: "banners" });
  const loadSales = async () => {
    /** @type {{sales: Sale[]}} */
    const { sales } = await getJSON("/sales");
    const headings = ["Sale", "State", "Opens", "Closes", "Stock", "#Paid", "#Held", "#Units"];
    updateChildren(
      tableContainer,
      sales.length > 0
        ? renderTable("Sales", headings, sales.map(renderSaleRow))
        : renderEmptyState("There is no sale yet."),
    );
    updateChildren(banners, (await getOpenRestores()).map(renderRestoreBanner));
  };
  await loadSales();
  void startPolling(signal, REFRESH_INTERVAL_MS, loadSales);
  return [
    renderPageHeader("Sales", "Newest first.", h("a", { class: "button primary", href: "#/new" }, "New sale")),
    banners,
    tableContainer,
  ];
}
