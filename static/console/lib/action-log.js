// Formats action log entries as sentences.
import { describeCode } from "./code-descriptions.js";
import { formatCountOf, formatLocalAndUTC } from "./format.js";
import { getFieldLabel } from "./labels.js";

/**
 * A parsed `detail` string: `values` holds the unnamed parts, and `fields` the "name: value" parts.
 * @typedef {{values: string[], fields: Record<string, string | undefined>, text: string}} ActionDetail
 */

const LIST_FORMAT = new Intl.ListFormat("en-GB");

/**
 * @param {string} detail
 * @returns {ActionDetail}
 */
function parseDetail(detail) {
  const parts = detail.split(", ").filter(Boolean);
  const fields = parts.filter((part) => part.includes(": ")).map((part) => part.split(": "));
  return {
    values: parts.filter((part) => !part.includes(": ")),
    fields: Object.fromEntries(fields),
    // A detail with a single free-text field may contain the separators.
    text: detail.replace(/^\w+: ?/, ""),
  };
}

/** @param {ActionDetail} detail */
function formatListName({ values: [list, kind] }) {
  return `the ${list === "block" ? "blocked" : "allowed"} ${kind === "ip" ? "addresses" : "buyers"}`;
}

/**
 * @param {ActionDetail} detail
 * @param {string} preposition
 */
function formatPresale({ fields: { presale } }, preposition) {
  return presale ? ` ${preposition} presale ${presale}` : "";
}

/** @param {ActionDetail} detail */
function formatDeadline({ fields: { expires_at } }) {
  return expires_at && Date.parse(expires_at) ? ` until ${formatLocalAndUTC(expires_at)}` : "";
}

/**
 * @param {ActionDetail} detail
 * @param {string} listName
 */
function describeImport({ values }, listName) {
  return values.includes("remove") ? `Removed a file's values from ${listName}` : `Imported a file into ${listName}`;
}

/** @param {ActionDetail} detail */
function describeEdit({ values }) {
  if (values.length === 0) return "Edited the sale";
  if (values[0] === "no change") return "Saved the sale without a change";
  return `Changed ${LIST_FORMAT.format(values.map((name) => `“${getFieldLabel(name)}”`))}`;
}

/** @param {ActionDetail} detail */
function describeCoupon({ values: [code], fields: { percent_off, amount_off, uses, active } }) {
  const terms = [
    percent_off && `${percent_off}% off`,
    amount_off && `${amount_off} off`,
    uses && formatCountOf(Number(uses), "use"),
    active === "false" && "retired",
  ].filter(Boolean);
  return `Saved coupon ${code}${terms.length > 0 ? `: ${terms.join(", ")}` : ""}`;
}

/** @param {ActionDetail} detail */
function describeRefund({ values: [id], fields }) {
  const lineItems = Object.entries(fields).map(([item, quantity]) => `${quantity} × ${item}`);
  return `Refunded ${LIST_FORMAT.format(lineItems)} of order ${id}`;
}

/** @type {Record<string, (detail: ActionDetail) => string>} */
const ACTION_FORMATTERS = {
  create: () => "Created the sale",
  edit: describeEdit,
  pause: () => "Paused the sale",
  resume: () => "Resumed the sale",
  close: () => "Closed the sale",
  repair: () => "Rebuilt Redis's copy of the sale",
  notice: ({ text }) => (text ? `Posted the notice “${text}”` : "Took the notice down"),
  extend_holds: (detail) => `Extended all holds${formatDeadline(detail)}`,
  clear_extension: () => "Cleared the extension of holds",
  supply_draw_value: ({ text }) => `Supplied the draw's value${text && ` “${text}”`}`,
  add_stock: ({ values: [item], fields: { add } }) => `Added ${formatCountOf(Number(add), "unit")} to item ${item}`,
  add_quota_stock: ({ values: [id], fields: { add } }) => `Added ${formatCountOf(Number(add), "unit")} to quota ${id}`,
  put_coupon: describeCoupon,
  delete_coupon: ({ values: [code] }) => `Deleted coupon ${code}`,
  pay_order: ({ values: [id] }) => `Reported the payment of order ${id}`,
  cancel_order: ({ values: [id], fields }) => `${fields.refund === "true" ? "Refunded" : "Cancelled"} order ${id}`,
  refund_order: describeRefund,
  extend_order: (detail) => `Extended the hold of order ${detail.values[0]}${formatDeadline(detail)}`,
  import_list: (detail) => describeImport(detail, formatListName(detail)),
  edit_list: (detail) => `Edited ${formatListName(detail)}`,
  add_to_list: (detail) => `Added an entry to ${formatListName(detail)}`,
  remove_from_list: (detail) => `Removed an entry from ${formatListName(detail)}`,
  import_invitations: (detail) => describeImport(detail, `the invitations${formatPresale(detail, "of")}`),
  edit_invitations: (detail) => `Edited the invitations${formatPresale(detail, "of")}`,
  invite: (detail) => `Invited a buyer${formatPresale(detail, "to")}`,
  withdraw_invitation: (detail) => `Withdrew an invitation${formatPresale(detail, "to")}`,
  erase_buyer: ({ fields }) => `Erased a buyer${fields.force === "true" ? ", with force" : ""}`,
  erase_buyers: () => "Erased the sale's buyers",
  resume_webhooks: () => "Resumed webhook delivery",
  disable_webhooks: () => "Turned off the sale's webhooks",
};

/**
 * @param {string} action
 * @param {string} detail
 */
export function describeAction(action, detail) {
  if (Object.hasOwn(ACTION_FORMATTERS, action)) return `${ACTION_FORMATTERS[action](parseDetail(detail))}.`;
  return `${describeCode(action)}${detail && `: ${detail}`}.`;
}
