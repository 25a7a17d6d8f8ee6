// The report's cards about stock, revenue and refunds.
/** @import { Report, ReportQuota } from "../lib/types.js" */
import { renderBadge, renderCard, renderEmptyState, renderTable, renderTimestamp } from "../components/elements.js";
import { h } from "../lib/dom.js";
import { formatDuration, formatMoney, sumBy } from "../lib/format.js";

const EQUATION_TERMS = /** @type {const} */ (["stock", "paid", "held", "assured", "available", "unreleased"]);
const EQUATION_HEADINGS = ["#Stock", "#= Paid", "#+ Held", "#+ Kept for the line", "#+ Available", "#+ Unreleased"];

/**
 * @param {Report} report
 * @param {ReportQuota[]} quotas
 * @param {string} heading
 */
function renderStockEquation(report, quotas, heading) {
  /** @type {(name: HTMLElement, summands: ReportQuota[], isBalanced: boolean) => (HTMLElement | number)[]} */
  const renderRow = (name, summands, isBalanced) => [
    name,
    ...EQUATION_TERMS.map((term) => sumBy(summands, (quota) => quota[term])),
    isBalanced ? renderBadge("Balanced", "good") : renderBadge("Not balanced", "bad"),
  ];
  const rows = quotas.map((quota) => renderRow(h("span", {}, quota.name), [quota], quota.balanced));
  if (quotas.length > 1) rows.push(renderRow(h("b", {}, `All ${heading.toLowerCase()}s`), quotas, report.balanced));
  const headings = [heading, ...EQUATION_HEADINGS, "Check"];
  if (report.quotas?.length) return renderTable("Stock equation", headings, rows);
  // Without shared quotas each row is an item, so it has a revenue.
  const revenues = [...report.items, report].map(({ revenue }) => formatMoney(revenue, report.currency));
  return renderTable(
    "Stock equation",
    [...headings, "#Revenue"],
    rows.map((row, index) => [...row, revenues[index]]),
  );
}

/** @param {Report} report */
function renderRevenueTable({ items, currency, revenue, refunds }) {
  const [paid, refunded] = [sumBy(items, (item) => item.paid), sumBy(items, (item) => item.refunded)];
  const total = { name: h("b", {}, "All items"), paid, refunded, revenue, refunds };
  const rows = (items.length > 1 ? [...items, total] : items).map((item) => [
    item.name,
    item.paid,
    item.refunded,
    formatMoney(item.refunds, currency),
    formatMoney(item.revenue, currency),
  ]);
  return renderTable("Revenue by item", ["Item", "#Units paid", "#Units refunded", "#Refunds", "#Revenue"], rows);
}

/**
 * @param {ReportQuota[]} quotas
 * @param {string} heading
 */
function renderReleaseTable(quotas, heading) {
  /** @type {(from: string, to?: string) => string} */
  const formatElapsedTime = (from, to) => (to ? formatDuration(Math.max(0, Date.parse(to) - Date.parse(from))) : "–");
  const rows = quotas.flatMap(({ name, releases, paid_out_at }) =>
    releases.map(({ at, units, taken_at }, i) => [
      name,
      renderTimestamp(at),
      units,
      formatElapsedTime(at, taken_at),
      formatElapsedTime(at, i === releases.length - 1 ? paid_out_at : undefined),
    ]),
  );
  return rows.length > 0
    ? renderTable("Releases", [heading, "Released", "#Units", "#All taken after", "#All paid after"], rows)
    : renderEmptyState("No stock has been released yet.");
}

/**
 * @param {Report} report
 * @param {ReportQuota[]} quotas The result of `listReportQuotas`.
 */
export function renderStockCards(report, quotas) {
  const hasSharedQuota = Boolean(report.quotas?.length);
  const heading = hasSharedQuota ? "Quota" : "Item";
  const equationDescription = hasSharedQuota
    ? "An item's own stock is a quota too. A unit of an item counts in each of its quotas."
    : "Every unit is in exactly one place.";
  return [
    (hasSharedQuota || report.items.some((item) => item.refunded > 0)) &&
      renderCard(
        "Revenue and refunds",
        { id: "revenue", description: "Paid units and revenue exclude what was refunded." },
        renderRevenueTable(report),
      ),
    renderCard(
      "Stock equation",
      { id: "equation", description: equationDescription },
      renderStockEquation(report, quotas, heading),
    ),
    renderCard(
      "Time to sell out",
      { description: "From the opening, from each wave, and from stock that was added." },
      renderReleaseTable(quotas, heading),
    ),
  ];
}
