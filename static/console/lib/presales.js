/** @import { Presale, Sale } from "./types.js" */

/**
 * @param {Presale} presale
 * @param {Pick<Sale, "state" | "opens_at">} sale
 * @param {number} nowMs
 */
export function getPresaleState({ opens_at, max_units, units }, sale, nowMs) {
  if (sale.state === "closed" || nowMs >= Date.parse(sale.opens_at)) return "ended";
  if (nowMs < Date.parse(opens_at)) return "scheduled";
  if (sale.state === "paused") return "paused";
  return max_units && units >= max_units ? "full" : "open";
}

/**
 * Reports whether a presale is open or full. The sale's own state is "scheduled" during that time.
 * @param {Pick<Sale, "state" | "opens_at" | "presales">} sale
 * @param {number} nowMs
 */
export function isInPresale(sale, nowMs) {
  return (sale.presales ?? []).some((presale) => ["open", "full"].includes(getPresaleState(presale, sale, nowMs)));
}
