// The live view's tables of quotas, items and presales.
/** @import { KeyedQuota } from "../lib/stock.js" */
/** @import { Item, LiveSale, Quota } from "../lib/types.js" */
import {
  renderCaptionedText,
  renderEmptyState,
  renderStateBadge,
  renderTable,
  renderTimestamp,
} from "../components/elements.js";
import { renderStockBar } from "../components/stock.js";
import { formatCount } from "../lib/format.js";
import { getPresaleState } from "../lib/presales.js";
import { hasSharedQuotas, listQuotas } from "../lib/stock.js";

const MAX_ROWS = 50;
const COUNT_HEADINGS = ["Stock", "#Paid", "#Held", "#Available", "#Queued", "#In line"];

/**
 * @template Entry
 * @param {"Item" | "Quota"} heading
 * @param {Entry[]} entries
 * @param {(entry: Entry) => Parameters<typeof renderTable>[2][number]} renderRow
 */
function renderStockTable(heading, entries, renderRow) {
  if (entries.length === 0) return [];
  const noun = heading.toLowerCase();
  const truncationNote = `These are the first ${MAX_ROWS} of ${formatCount(entries.length)} ${noun}s.`;
  return [
    renderTable(`Stock by ${noun}`, [heading, ...COUNT_HEADINGS], entries.slice(0, MAX_ROWS).map(renderRow)),
    entries.length > MAX_ROWS && renderEmptyState(`${truncationNote} Choose another above.`),
  ];
}

/**
 * @param {LiveSale} live
 * @param {string} selectedKey An item's id, "@" and a shared quota's id, or the empty string for everything.
 */
export function renderStockTables({ sale, redis }, selectedKey) {
  const quotasByKey = new Map(listQuotas(sale).map((quota) => [quota.key, quota]));
  const queuedByKey = new Map(Object.entries(redis?.queued ?? {}));

  /**
   * @param {Item | Quota} counts
   * @param {KeyedQuota | undefined} quota Undefined for an item without own stock, which has no bar or queued count.
   */
  const renderCounts = ({ paid, held, available, waiting, assured }, quota) => [
    quota && renderStockBar([quota]),
    paid,
    held,
    available,
    redis && quota ? (queuedByKey.get(quota.key) ?? 0) : "–",
    waiting + assured,
  ];

  /** @param {Item} item */
  function renderItemName(item) {
    if (!hasSharedQuotas(item)) return item.name;
    const sources = (item.quotas ?? []).map((id) => quotasByKey.get(`@${id}`)?.name);
    if (item.stock !== undefined) sources.push("its own stock");
    return renderCaptionedText(item.name, `From ${sources.join(", ")}`);
  }

  const quotas = [...quotasByKey.values()].filter(({ key, isShared }) => isShared && [key, ""].includes(selectedKey));
  const items = sale.items.filter(({ id, quotas: quotaIds = [] }) => {
    return ["", id, ...quotaIds.map((quotaId) => `@${quotaId}`)].includes(selectedKey);
  });
  return [
    ...renderStockTable("Quota", quotas, (quota) => [quota.name, ...renderCounts(quota, quota)]),
    ...renderStockTable("Item", items, (item) => [
      renderItemName(item),
      ...renderCounts(item, quotasByKey.get(item.id)),
    ]),
  ];
}

/** @param {LiveSale} live */
export function renderPresaleTable({ sale, now }) {
  const rows = (sale.presales ?? []).map((presale) => [
    presale.id,
    renderStateBadge(getPresaleState(presale, sale, Date.parse(now))),
    presale.units,
    presale.max_units || "No cap",
    renderTimestamp(presale.opens_at),
  ]);
  return renderTable("Presale usage", ["Presale", "State", "#Units", "#At most", "Opens"], rows);
}
