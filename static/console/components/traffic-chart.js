// The chart of requests by outcome.
/** @import { RequestCounts, Traffic } from "../lib/types.js" */
import { createChart } from "./chart.js";

const SUCCESS_OUTCOMES = ["queued", "held", "ok"];

/** @type {{label: string, color: string, matches: (request: string, outcome: string) => boolean}[]} */
const OUTCOME_GROUPS = [
  {
    label: "Accepted",
    color: "green",
    matches: (request, outcome) => request === "buy" && SUCCESS_OUTCOMES.includes(outcome),
  },
  {
    label: "No stock",
    color: "slate",
    matches: (_, outcome) => ["all_held", "sold_out", "insufficient_stock"].includes(outcome),
  },
  { label: "Pages and polls", color: "sky", matches: (_, outcome) => SUCCESS_OUTCOMES.includes(outcome) },
  { label: "Rate limited", color: "amber", matches: (_, outcome) => outcome === "rate_limited" },
  {
    label: "Shed or failed",
    color: "red",
    matches: (_, outcome) => outcome === "overloaded" || outcome === "unavailable",
  },
  { label: "Refused", color: "violet", matches: () => true },
];

/** @param {RequestCounts} requests */
export function flattenRequestCounts(requests) {
  return Object.entries(requests).flatMap(([request, outcomes]) =>
    Object.entries(outcomes).map(([outcome, count]) => ({ request, outcome, count })),
  );
}

/**
 * @param {number[]} sums
 * @param {RequestCounts} requests
 * @param {number} seconds
 */
function accumulateRates(sums, requests, seconds) {
  for (const { request, outcome, count } of flattenRequestCounts(requests)) {
    sums[OUTCOME_GROUPS.findIndex((group) => group.matches(request, outcome))] += count / seconds;
  }
  return sums;
}

/** @typedef {{from: number, step: number, length: number}} TimeRange `length` columns of `step` seconds each. */

export function createTrafficChart() {
  const { element, update } = createChart("Requests per second by outcome", OUTCOME_GROUPS);
  const createEmptyColumn = () => OUTCOME_GROUPS.map(() => 0);
  return {
    element,
    /**
     * @param {Traffic} traffic
     * @param {TimeRange} span
     */
    update(traffic, { from, step, length }) {
      const columns = Array.from({ length }, createEmptyColumn);
      for (const point of traffic.points) {
        accumulateRates(columns[Math.floor((point.at - from) / step)] ?? createEmptyColumn(), point.requests, step);
      }
      const legend = accumulateRates(createEmptyColumn(), traffic.totals, 1);
      update({ from, step, columns, legend, legendLabel: "In all", peak: traffic.peak_per_second });
    },
  };
}
