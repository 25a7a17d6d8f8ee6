// Selects the rows of a report's stock tables.
/** @import { Report, ReportQuota } from "./types.js" */

/**
 * Returns the report's shared quotas, and then the items that have their own stock. Each unit of stock is in one row.
 * @param {Pick<Report, "quotas" | "items">} report
 * @returns {ReportQuota[]}
 */
export function listReportQuotas({ quotas = [], items }) {
  return [
    ...quotas.map((quota) => ({ ...quota, name: quota.name || quota.id })),
    ...items.filter((item) => item.stock > 0 || !item.quotas),
  ];
}
