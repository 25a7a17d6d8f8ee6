// The stock states and their colors, shared by all views.
/** @import { Quota } from "../lib/types.js" */
import { sumBy } from "../lib/format.js";
import { sumStock } from "../lib/stock.js";
import { renderStackedBar } from "./elements.js";

/** @type {{key: "paid" | "held" | "assured" | "available", label: string, color: string}[]} */
export const STOCK_STATES = [
  { key: "paid", label: "Paid", color: "green" },
  { key: "held", label: "Held", color: "amber" },
  { key: "assured", label: "Kept for the line", color: "violet" },
  { key: "available", label: "Available", color: "sky" },
];

/** @param {Quota[]} quotas */
export function renderStockBar(quotas) {
  return renderStackedBar(
    STOCK_STATES.map(({ key, color }) => [color, sumBy(quotas, (quota) => quota[key])]),
    sumStock(quotas),
  );
}
