/** @import { Child } from "../lib/dom.js" */
/** @import { TimeRange } from "../components/traffic-chart.js" */
/** @import { History, LiveSale, Process, Sale, SaleContext, Traffic, Webhooks } from "../lib/types.js" */
import { renderAuditStatus } from "../components/audit-status.js";
import { createChart } from "../components/chart.js";
import { renderCard, renderEmptyState, renderMetricTile, renderTable } from "../components/elements.js";
import {
  renderBreakerBadges,
  renderProcessBadges,
  renderRedisBadge,
  renderTierBadges,
  renderUnknownBadge,
  renderWebhookBadge,
} from "../components/health-badges.js";
import { startPolling } from "../components/polling.js";
import { STOCK_STATES } from "../components/stock.js";
import { createTrafficChart, flattenRequestCounts } from "../components/traffic-chart.js";
import { encodePath, getJSON } from "../lib/api.js";
import { h, renderSelect, updateChildren } from "../lib/dom.js";
import { formatCount, formatDuration, formatPercent, sumBy } from "../lib/format.js";
import { computeTotals, getSelectedUnits, listQuotas } from "../lib/stock.js";
import { renderPresaleTable, renderStockTables } from "./live-stock.js";

/** @type {Record<string, {label: string, step: number, length: number}>} */
const TIME_RANGES = {
  minute: { label: "Last minute", step: 1, length: 60 },
  fiveMinutes: { label: "Last 5 minutes", step: 1, length: 300 },
  hour: { label: "Last hour", step: 10, length: 360 },
};
// Request counts for the most recent seconds are incomplete, because the edges have not flushed them yet.
const TRAFFIC_LAG_SECONDS = 3;
// An older backlog means that MySQL commits claims more slowly than they arrive.
const BACKLOG_WARNING_AGE_MS = 3000;
const HEALTH_REFRESH_MS = 2000;

/**
 * @param {LiveSale} live
 * @param {Traffic} traffic
 */
function renderMetricTiles({ sale, redis }, { now, step, points, peak_per_second }) {
  const { state, archived } = sale;
  const totals = computeTotals(sale);
  /** @param {Traffic["points"][number] | undefined} point */
  const getRequestRate = (point) =>
    Math.round(sumBy(flattenRequestCounts(point?.requests ?? {}), ({ count }) => count) / step);
  const latestCompleteTime = Math.floor((now - TRAFFIC_LAG_SECONDS + 1) / step - 1) * step;
  const unreleasedCount = totals.stock - totals.released;
  const unreleasedNote = `${formatCount(unreleasedCount)} ${state === "closed" ? "never released" : "more in waves"}`;
  const unknownNote = archived ? "The sale is archived" : "Unknown: Redis is unavailable";
  const backlogNote = !redis
    ? unknownNote
    : redis.backlog > 0
      ? `Oldest: ${formatDuration(redis.backlog_age_ms)}`
      : "Every claim is committed";
  return [
    renderMetricTile(
      "Requests per second",
      formatCount(getRequestRate(points.find(({ at }) => at === latestCompleteTime))),
      `Peak: ${formatCount(peak_per_second)}`,
    ),
    renderMetricTile(
      "Available",
      formatCount(totals.available),
      unreleasedCount > 0 ? unreleasedNote : `Of ${formatCount(totals.released)} units`,
    ),
    renderMetricTile("Held", formatCount(totals.held), "Waiting for payment"),
    renderMetricTile("Paid", formatCount(totals.paid), `${formatPercent(totals.paidStock, totals.stock)} of the stock`),
    renderMetricTile(
      "In line",
      formatCount(totals.waiting + totals.assured),
      `${formatCount(totals.assured)} with stock kept`,
    ),
    renderMetricTile(
      "Backlog",
      redis ? formatCount(redis.backlog) : "–",
      backlogNote,
      redis && redis.backlog_age_ms > BACKLOG_WARNING_AGE_MS ? "bad" : "plain",
    ),
  ];
}

/**
 * Returns the options of the stock card's selector. A value is an item's id, or "@" and a shared quota's id.
 * @param {Sale} sale
 */
function renderStockOptions(sale) {
  const itemOptions = sale.items.map(({ id, name }) => new Option(name, id));
  const sharedQuotas = listQuotas(sale).filter(({ isShared }) => isShared);
  if (sharedQuotas.length === 0) return [new Option("All items", ""), ...itemOptions];
  const quotaOptions = sharedQuotas.map(({ key, name }) => new Option(name, key));
  return [
    new Option("All stock", ""),
    h("optgroup", { label: "Quotas" }, quotaOptions),
    h("optgroup", { label: "Items" }, itemOptions),
  ];
}

/** @param {Traffic} traffic */
function renderOutcomeTable({ totals }) {
  const counts = flattenRequestCounts(totals).sort((a, b) => b.count - a.count);
  const rows = counts.map(({ request, outcome, count }) => [request, h("code", {}, outcome), count]);
  return rows.length > 0
    ? renderTable("Requests by outcome", ["Request", "Outcome", "#Count"], rows)
    : renderEmptyState("No request in this time.");
}

/**
 * @param {string} label
 * @param {Child | Child[]} badges
 */
function renderHealthRow(label, badges) {
  return h("div", {}, h("dt", {}, label), h("dd", { class: "tools" }, badges));
}

/** @param {SaleContext} context */
export async function renderLiveTab(context) {
  const rangeSelect = renderSelect(
    "Time shown",
    Object.entries(TIME_RANGES).map(([name, { label }]) => [name, label]),
    reloadCharts,
  );
  const stockSelect = renderSelect("Stock shown", [], reloadCharts);
  const presaleContainer = h("div");
  const presaleCard = renderCard(
    "Presales",
    { description: "Units in open and paid orders, without add-ons.", id: "presale-usage" },
    presaleContainer,
  );
  const [metricTiles, healthList, stockContainer, outcomeContainer] = [
    h("dl", { class: "tiles" }),
    h("dl", { class: "health" }),
    h("div", { class: "stack" }),
    h("div"),
  ];
  const trafficChart = createTrafficChart();
  const stockChart = createChart("Units by state", STOCK_STATES);
  const backlogChart = createChart("Backlog", [{ label: "Claims", color: "accent" }]);
  const backlogAgeChart = createChart("Age of the backlog", [{ label: "Age of the oldest, in ms", color: "violet" }]);
  /** @type {{timeRange: TimeRange, traffic: Traffic, history: History, processes?: Process[], webhooks?: Webhooks}} */
  const loadedData = Object.create(null);
  let latestRequestId = 0;

  // The requests are sequential, so that an unresponsive server occupies only one of the browser's connections.
  async function loadCharts() {
    const requestId = ++latestRequestId;
    const { step, length } = TIME_RANGES[rangeSelect.value];
    const from = (Math.floor(Date.parse(context.live.now) / 1000 / step) - length + 1) * step;
    const traffic = await getJSON(`${context.path}/traffic?from=${from}&step=${step}`);
    const key = stockSelect.value;
    const filter = key.startsWith("@") ? encodePath`quota=${key.slice(1)}` : encodePath`item=${key}`;
    const history = await getJSON(`${context.path}/history?from=${from}&step=${step}&${filter}`);
    if (requestId === latestRequestId) {
      Object.assign(loadedData, { timeRange: { from, step, length }, traffic, history });
    }
  }

  // An error is ignored here; the next poll reports it.
  function reloadCharts() {
    return loadCharts().then(updateView, () => {});
  }

  async function loadHealth() {
    loadedData.processes = (await getJSON("/processes")).processes;
    loadedData.webhooks = await getJSON("/webhooks");
  }

  function markHealthUnknown() {
    loadedData.processes = loadedData.webhooks = undefined;
    updateView();
  }

  /** @param {LiveSale} live */
  function updateHistoryCharts({ sale, redis }) {
    const { timeRange, history } = loadedData;
    const pointsByTime = new Map(history.points.map((point) => [point.at, point]));
    const points = Array.from({ length: timeRange.length }, (_, column) =>
      pointsByTime.get(timeRange.from + column * timeRange.step),
    );
    const currentUnits = getSelectedUnits(sale, stockSelect.value);
    stockChart.update({
      ...timeRange,
      columns: points.map((point) => point?.units).map((units) => units && STOCK_STATES.map(({ key }) => units[key])),
      legend: currentUnits ? STOCK_STATES.map(({ key }) => currentUnits[key]) : null,
      legendLabel: "Now",
    });
    const backlogs = points.map((point) => point?.backlog);
    const claimColumns = backlogs.map((sample) => sample && [sample.claims]);
    const ageColumns = backlogs.map((sample) => sample && [sample.age_ms]);
    backlogChart.update({ ...timeRange, columns: claimColumns, legend: redis && [redis.backlog], legendLabel: "Now" });
    backlogAgeChart.update({
      ...timeRange,
      columns: ageColumns,
      legend: redis && [redis.backlog_age_ms],
      legendLabel: "Now",
    });
  }

  function updateView() {
    const { live, isStale } = context;
    const { timeRange, traffic } = loadedData;
    const { processes, webhooks } = isStale ? { processes: undefined, webhooks: undefined } : loadedData;
    updateChildren(metricTiles, renderMetricTiles(live, traffic));
    trafficChart.update(traffic, timeRange);
    updateHistoryCharts(live);
    updateChildren(stockContainer, renderStockTables(live, stockSelect.value));
    presaleCard.hidden = !live.sale.presales?.length;
    updateChildren(presaleContainer, !presaleCard.hidden && renderPresaleTable(live));
    updateChildren(outcomeContainer, renderOutcomeTable(traffic));
    updateChildren(
      healthList,
      renderHealthRow("Shedding tier", renderTierBadges(processes ?? [])),
      renderHealthRow("Breakers", renderBreakerBadges(processes ?? [])),
      renderHealthRow("Redis", isStale ? renderUnknownBadge() : renderRedisBadge(live)),
      renderHealthRow(
        "Processes",
        h("a", { href: "#/system" }, processes ? renderProcessBadges(processes) : renderUnknownBadge()),
      ),
      renderHealthRow(
        "Webhooks",
        h("a", { href: "#/system" }, webhooks ? renderWebhookBadge(webhooks) : renderUnknownBadge()),
      ),
    );
  }

  await Promise.all([loadCharts(), loadHealth()]);
  let revision = 0;
  context.subscribe((live) => {
    if (live.sale.revision !== revision) {
      const selectedKey = stockSelect.value;
      stockSelect.replaceChildren(...renderStockOptions(live.sale));
      stockSelect.value = getSelectedUnits(live.sale, selectedKey) ? selectedKey : "";
      revision = live.sale.revision;
    }
    updateView();
  });
  void startPolling(context.signal, 1000, () => loadCharts().then(updateView));
  void startPolling(context.signal, HEALTH_REFRESH_MS, loadHealth, markHealthUnknown);
  const mainCards = [
    renderCard("Requests per second", { toolbar: rangeSelect, id: "requests" }, trafficChart.element),
    renderCard("Stock", { toolbar: stockSelect, id: "stock" }, stockChart.element, stockContainer),
    presaleCard,
  ];
  const sidebarCards = [
    renderCard("Health", { id: "health" }, healthList, h("dl", { class: "health" }, renderAuditStatus(context))),
    renderCard(
      "Backlog",
      { description: "Claims that MySQL has yet to settle.", id: "backlog" },
      backlogChart.element,
      backlogAgeChart.element,
    ),
    renderCard("Outcomes", { id: "outcomes" }, outcomeContainer),
  ];
  return [
    metricTiles,
    h("div", { class: "columns" }, h("div", { class: "stack" }, mainCards), h("div", { class: "stack" }, sidebarCards)),
  ];
}
