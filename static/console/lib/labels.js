// Converts the API's field names, values and messages to form labels.
/** @import { Fields } from "./merge.js" */
/** @import { Presale } from "./types.js" */
import { formatCount, formatCountOf, formatLocalAndUTC } from "./format.js";
import { parseEntryPath } from "./sale-document.js";
import { DOCUMENT_LISTS, FORM_SECTIONS } from "./sale-fields.js";

const FIELD_DEFINITIONS = [
  ...FORM_SECTIONS.flatMap(({ fields }) => fields),
  ...Object.values(DOCUMENT_LISTS).flatMap(({ fields, optionalFields }) => [...fields, ...optionalFields]),
];

const LABELS = new Map([
  ...FIELD_DEFINITIONS.map(([name, label]) => /** @type {[string, string]} */ ([name, label])),
  ...Object.entries({
    items: "Items",
    presales: "Presales",
    waves: "Waves",
    percent_off: "Percent off",
    amount_off: "Amount off",
    uses: "Uses",
    active: "Active",
    expires_at: "Until",
    time_zone: "Time zone",
  }),
]);

const TIMESTAMP = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)/;
// Quoted text is operator input. It is matched as one token so that it is not rewritten.
const MESSAGE_TOKEN = new RegExp(String.raw`"(?:[^"\\]|\\.)*"|\b[a-z]+(?:_[a-z]+)+\b|${TIMESTAMP.source}`, "g");

/**
 * Returns the label of a path that identifies list entries by id, such as "items[eu42].stock".
 * @param {string} path
 * @returns {string}
 */
export function getFieldLabel(path) {
  const entryPath = parseEntryPath(path);
  if (!entryPath) return LABELS.get(path) ?? path;
  const { listName, key, suffix } = entryPath;
  const entryLabel = `${DOCUMENT_LISTS[listName].entryLabel} ${key}`;
  const [, name, index, subfield] = /^\.(\w+)(?:\[(\d+)\])?(?:\.(\w+))?$/.exec(suffix) ?? [];
  if (name === undefined) return entryLabel;
  if (name !== "waves" || index === undefined) return `${entryLabel}: ${getFieldLabel(name)}`;
  return `${entryLabel}: Wave ${Number(index) + 1}${subfield === "stock" ? ", Units" : ""}`;
}

/**
 * Returns the label of a validation error's path, which identifies list entries by index, such as "items[0].stock".
 * @param {string} path
 */
export function getErrorLabel(path) {
  return getFieldLabel(path.replace(/(?<=^\w+\[)\d+(?=\])/, (index) => String(Number(index) + 1)));
}

/**
 * Replaces the field names in an API message with their labels, and its timestamps with local times.
 * @param {string} message
 */
export function humanizeMessage(message) {
  return message.replace(MESSAGE_TOKEN, (token) => {
    if (token.startsWith('"')) return token;
    if (TIMESTAMP.test(token)) return formatLocalAndUTC(token);
    return LABELS.has(token) ? `“${LABELS.get(token)}”` : token;
  });
}

/**
 * Formats the value at a path for a list of changes.
 * @param {string} path
 * @param {any} value
 * @returns {string}
 */
export function formatFieldValue(path, value) {
  if (value === undefined || value === null || value === "" || value.length === 0) return "None";
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (typeof value === "number") return formatCount(value);
  if (typeof value === "string") return /[._]at$/.test(path) ? formatLocalAndUTC(value) : value;
  if (Array.isArray(value)) return value.map((element) => formatFieldValue(path, element)).join("; ");
  if (value.at) return `${formatCountOf(value.stock, "unit")} on ${formatLocalAndUTC(value.at)}`;
  return value.opens_at ? formatPresale(value) : formatStockEntry(value);
}

/** @param {Presale} presale */
function formatPresale({ id, opens_at, max_units }) {
  return `${id} from ${formatLocalAndUTC(opens_at)}${max_units ? `, up to ${formatCountOf(max_units, "unit")}` : ""}`;
}

/** @param {Fields} entry An item or a quota. */
function formatStockEntry({ id, name, price, stock, waves, quotas, requires, limit_per_buyer, min_quantity }) {
  const parts = [
    `${name || id}${price === undefined ? "" : ` at ${price}`}`,
    stock !== undefined && formatCountOf(stock, "unit"),
    waves?.length && `then ${formatFieldValue("waves", waves)}`,
    quotas?.length && `from ${quotas.join(" and ")}`,
    requires?.length && `only with ${requires.join(" or ")}`,
    min_quantity && `at least ${formatCount(min_quantity)} per order`,
    limit_per_buyer && `at most ${formatCount(limit_per_buyer)} per buyer`,
  ];
  return parts.filter(Boolean).join(", ");
}
