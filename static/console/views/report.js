/** @import { Child } from "../lib/dom.js" */
/** @import { Report, ReportQuota, SaleContext, Traffic } from "../lib/types.js" */
import {
  renderBanner,
  renderCaptionedText,
  renderCard,
  renderEmptyState,
  renderMetricTile,
  renderStackedBar,
  renderStateBadge,
  renderTable,
  renderTimestamp,
} from "../components/elements.js";
import { renderExportButtons } from "../components/export-buttons.js";
import { startPolling } from "../components/polling.js";
import { createTrafficChart } from "../components/traffic-chart.js";
import { describeAction } from "../lib/action-log.js";
import { getErrorMessage, getJSON } from "../lib/api.js";
import { capitalize, describeCode } from "../lib/code-descriptions.js";
import { h, renderButton, updateChildren } from "../lib/dom.js";
import {
  formatCount,
  formatCountOf,
  formatDuration,
  formatLocalAndUTC,
  formatMoney,
  formatPercent,
  sumBy,
} from "../lib/format.js";
import { listReportQuotas } from "../lib/report-stock.js";
import { renderStockCards } from "./report-stock.js";

const MAX_COLUMNS = 360;
const MIN_COLUMNS = 30;
// A report reads every order, so the delay between requests is at least IDLE_FACTOR times the last request's duration.
const REFRESH_INTERVAL_MS = 3000;
const IDLE_FACTOR = 20;

/**
 * Returns a table with a bar, a count and a percentage of the total for each row.
 * @param {string[]} headings The headings of the name column and the count column.
 * @param {[name: Child, count: number, color: string][]} rows
 * @param {string} emptyText
 */
function renderBreakdownTable(headings, rows, emptyText) {
  const [totalCount, maxCount] = [sumBy(rows, ([, count]) => count), Math.max(...rows.map(([, count]) => count))];
  const cells = rows.map(([name, count, color]) => [
    name,
    renderStackedBar([[color, count]], maxCount),
    count,
    formatPercent(count, totalCount),
  ]);
  return totalCount > 0
    ? renderTable(headings[0], [headings[0], "Size", `#${headings[1]}`, "#Share"], cells)
    : renderEmptyState(emptyText);
}

/**
 * @param {Report} report
 * @param {ReportQuota[]} quotas
 */
function renderSummaryTiles(report, quotas) {
  const { revenue, refunds, currency, funnel, items, balanced } = report;
  const { time_to_sell_out_ms: soldOutMs, time_to_pay: timeToPay } = report;
  const [paidStock, totalStock] = [sumBy(quotas, (quota) => quota.paid), sumBy(quotas, (quota) => quota.stock)];
  const hasRefunds = items.some((item) => item.refunded > 0);
  const refundNote = hasRefunds ? `, after ${formatMoney(refunds, currency)} refunded` : "";
  const stockNoun = report.quotas?.length ? "quota" : "item";
  return h(
    "dl",
    { class: "tiles" },
    renderMetricTile("Revenue", formatMoney(revenue, currency), formatCountOf(funnel.paid, "paid order") + refundNote),
    renderMetricTile(
      "Units paid",
      formatCount(sumBy(items, (item) => item.paid)),
      `${formatPercent(paidStock, totalStock)} of ${report.quotas?.length ? "the stock" : formatCount(totalStock)}`,
    ),
    renderMetricTile(
      "Time to sell out",
      soldOutMs === null ? "–" : formatDuration(soldOutMs),
      soldOutMs === null ? `Not every ${stockNoun} ran out` : `Until every ${stockNoun} had run out`,
    ),
    renderMetricTile(
      "Median time to pay",
      timeToPay ? formatDuration(timeToPay.median_ms) : "–",
      timeToPay ? `Nine in ten within ${formatDuration(timeToPay.p90_ms)}` : "No payment",
    ),
    renderMetricTile(
      "Stock equation",
      balanced ? "Balanced" : "Not balanced",
      "Recounted from the orders",
      balanced ? "good" : "bad",
    ),
  );
}

/** @param {Report} report */
function renderFunnelTable({ funnel }) {
  /** @type {[string, number][]} */
  const steps = [
    ["Page views", funnel.page_views],
    ["Buy requests", funnel.buy_requests],
    ["Orders", funnel.orders],
    ["Holds", funnel.holds],
    ["Paid", funnel.paid],
  ];
  const maxCount = Math.max(...steps.map(([, count]) => count));
  const rows = steps.map(([name, count], i) => [
    name,
    renderStackedBar([["accent", count]], maxCount),
    count,
    i > 1 ? formatPercent(count, steps[i - 1][1]) : "–",
  ]);
  return renderTable("Funnel", ["Step", "Size", "#Count", "#Of the step before"], rows);
}

function createHistoryCard() {
  const { element, update } = createTrafficChart();
  const note = h("p", { class: "muted" });
  return {
    element: renderCard("Requests per second", {}, element, note),
    /** @param {Traffic} traffic */
    updateTraffic(traffic) {
      const { points } = traffic;
      element.hidden = points.length === 0;
      if (points.length === 0) {
        updateChildren(note, "No request has been counted.");
        return;
      }
      const seconds = points[points.length - 1].at + traffic.step - points[0].at;
      const step = Math.ceil(seconds / traffic.step / MAX_COLUMNS) * traffic.step;
      update(traffic, { from: points[0].at, step, length: Math.max(MIN_COLUMNS, Math.ceil(seconds / step)) });
      const averagingNote = step > 1 && ` Each column is the average over ${formatDuration(step * 1000)}.`;
      updateChildren(note, `Peak: ${formatCount(traffic.peak_per_second)} in one second.`, averagingNote);
    },
  };
}

/**
 * Returns the sections above and below the traffic chart.
 * @param {Report} report
 */
function renderSections(report) {
  const quotas = listReportQuotas(report);
  const { refusals: rejections, outcomes, time_to_pay: timeToPay, actions } = report;
  const rejectionTable = renderBreakdownTable(
    ["Reason", "Count"],
    rejections.map(({ by, reason, count }) => [
      renderCaptionedText(describeCode(reason), `${reason}, at the ${by}`),
      count,
      "slate",
    ]),
    "Nobody was refused.",
  );
  const orderStateTable = renderBreakdownTable(
    ["State", "Orders"],
    outcomes.map(({ state, reason, orders }) => [
      renderCaptionedText(renderStateBadge(state), reason && describeCode(reason)),
      orders,
      state === "paid" ? "green" : "slate",
    ]),
    "There is no order.",
  );
  const buckets = (timeToPay?.bands ?? []).map(({ under_ms, orders }, i, allBuckets) => ({
    name:
      i === 0
        ? `Under ${formatDuration(under_ms)}`
        : `${formatDuration(allBuckets[i - 1].under_ms)} to ${formatDuration(under_ms)}`,
    orders,
  }));
  const firstBucketIndex = buckets.findIndex(({ orders }) => orders > 0);
  const paymentTimeTable = renderBreakdownTable(
    ["Time", "Orders"],
    buckets.slice(firstBucketIndex).map(({ name, orders }) => [name, orders, "green"]),
    "No order is paid.",
  );
  const actionRows = actions.map(({ at, operator, address, action, detail }) => {
    return [
      renderTimestamp(at),
      renderCaptionedText(operator || "Through the API", address),
      describeAction(action, detail),
    ];
  });
  const topSections = [
    renderSummaryTiles(report, quotas),
    h(
      "div",
      { class: "pairs" },
      renderCard(
        "Funnel",
        { id: "funnel", description: "Pages that a CDN served are not counted." },
        renderFunnelTable(report),
      ),
      renderCard("Refusals by reason", { id: "refusals" }, rejectionTable),
      renderCard("Where the orders stand", {}, orderStateTable),
      renderCard(
        "Time to pay",
        {
          description: timeToPay
            ? `From the start of the hold. The longest was ${formatDuration(timeToPay.longest_ms)}.`
            : "",
        },
        paymentTimeTable,
      ),
    ),
  ];
  const bottomSections = [
    ...renderStockCards(report, quotas),
    renderCard(
      "Operators' actions",
      { id: "actions" },
      actionRows.length > 0
        ? renderTable("Actions", ["When", "Who", "Action"], actionRows)
        : renderEmptyState("None is logged."),
    ),
  ];
  return { topSections, bottomSections };
}

/** @param {SaleContext} context */
export async function renderReportTab(context) {
  const [timestampLabel, errorContainer] = [
    h("p", { class: "muted" }, "Reading every order…"),
    h("div", { class: "banners" }),
  ];
  const [topContainer, bottomContainer] = [h("div", { class: "stack" }), h("div", { class: "stack" })];
  const historyCard = createHistoryCard();
  const body = h(
    "div",
    { class: "stack", id: "report", hidden: true },
    topContainer,
    historyCard.element,
    bottomContainer,
  );
  let nextLoadAt = 0;
  let isLoading = false;

  // The report reads every order, so neither the initial render nor the poll awaits this function.
  async function loadReport() {
    if (isLoading) return;
    isLoading = true;
    const startedAt = performance.now();
    let idleFactor = IDLE_FACTOR;
    try {
      /** @type {[Report, Traffic]} */
      const [report, traffic] = await Promise.all([
        getJSON(`${context.path}/report`),
        getJSON(`${context.path}/traffic`),
      ]);
      const { topSections, bottomSections } = renderSections(report);
      updateChildren(
        timestampLabel,
        `As of ${formatLocalAndUTC(report.at)}.${report.state === "closed" ? "" : " The sale is not over."}`,
      );
      updateChildren(topContainer, topSections);
      historyCard.updateTraffic(traffic);
      updateChildren(bottomContainer, bottomSections);
      updateChildren(errorContainer);
      body.hidden = false;
    } catch (error) {
      // Without this reset, a request that timed out during an outage would delay the retry by minutes.
      idleFactor = 1;
      if (body.hidden) updateChildren(timestampLabel);
      updateChildren(errorContainer, renderBanner("bad", `${capitalize(getErrorMessage(error))}. Trying again.`));
    }
    nextLoadAt = performance.now() + idleFactor * (performance.now() - startedAt);
    isLoading = false;
  }

  void loadReport();
  void startPolling(
    context.signal,
    REFRESH_INTERVAL_MS,
    async () => performance.now() >= nextLoadAt && void loadReport(),
  );
  const buttons = [
    renderButton("Refresh", loadReport, { id: "refresh" }),
    renderExportButtons(context),
    renderButton("Print", () => print()),
  ];
  return [
    h("div", { class: "page-head" }, timestampLabel, h("div", { class: "tools controls" }, buttons)),
    errorContainer,
    body,
  ];
}
