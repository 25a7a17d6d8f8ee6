// Stock figures. An item's own stock is a private quota, so a sale's stock is the sum over its quotas, not its items.
/** @import { Item, Quota, Sale, StockUnits } from "./types.js" */
import { sumBy } from "./format.js";

/** @typedef {Quota & {key: string, isShared: boolean}} KeyedQuota `key` is an item's id, or "@" and a quota's id. */

/** @param {Item} item */
export function hasSharedQuotas(item) {
  return Boolean(item.quotas?.length);
}

/**
 * Returns the shared quotas, and then the items' own stock.
 * @param {Pick<Sale, "quotas" | "items">} sale
 * @returns {KeyedQuota[]}
 */
export function listQuotas({ quotas = [], items }) {
  const sharedQuotas = quotas.map((quota) => {
    return { ...quota, name: quota.name || quota.id, key: `@${quota.id}`, isShared: true };
  });
  const privateQuotas = items.flatMap(({ stock, own_released, ...item }) => {
    if (stock === undefined) return [];
    const released = own_released ?? item.released;
    const available = released - item.paid - item.held - item.assured;
    return { ...item, stock, released, available, key: item.id, isShared: false };
  });
  return [...sharedQuotas, ...privateQuotas];
}

/**
 * Returns the opening stock plus all waves.
 * @param {Quota[]} quotas
 */
export function sumStock(quotas) {
  return sumBy(quotas, (quota) => quota.stock + sumBy(quota.waves ?? [], (wave) => wave.stock));
}

/**
 * Returns a sale's totals. The units in orders are summed over items, so that each counts once, and the stock over
 * quotas. `paidStock` is the part of `stock` that is paid, which exceeds `paid` if an item has several quotas.
 * @param {Pick<Sale, "quotas" | "items">} sale
 */
export function computeTotals(sale) {
  const quotas = listQuotas(sale);
  return {
    stock: sumStock(quotas),
    released: sumBy(quotas, (quota) => quota.released),
    available: sumBy(quotas, (quota) => quota.available),
    paidStock: sumBy(quotas, (quota) => quota.paid),
    paid: sumBy(sale.items, (item) => item.paid),
    held: sumBy(sale.items, (item) => item.held),
    assured: sumBy(sale.items, (item) => item.assured),
    waiting: sumBy(sale.items, (item) => item.waiting),
  };
}

/**
 * @param {Pick<Sale, "quotas" | "items">} sale
 * @param {string} key An item's id, "@" and a shared quota's id, or the empty string for the sale's totals.
 * @returns {StockUnits | undefined} Undefined if the sale has no such item or quota.
 */
export function getSelectedUnits(sale, key) {
  if (key === "") return computeTotals(sale);
  return sale.items.find(({ id }) => id === key) ?? sale.quotas?.find(({ id }) => `@${id}` === key);
}
