const countFormat = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const compactCountFormat = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const percentFormat = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 3 });
/** @type {Intl.DateTimeFormatOptions} */
const TIME_OF_DAY_OPTIONS = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const timeOfDayFormat = new Intl.DateTimeFormat("en-GB", TIME_OF_DAY_OPTIONS);
const localTimeFormat = new Intl.DateTimeFormat("en-GB", {
  ...TIME_OF_DAY_OPTIONS,
  day: "numeric",
  month: "short",
  year: "numeric",
});

export const localTimeZone = localTimeFormat.resolvedOptions().timeZone;

export const formatCount = countFormat.format;
export const formatCompactCount = compactCountFormat.format;

/**
 * @param {number} count
 * @param {string} noun The singular form; the plural appends "s".
 */
export function formatCountOf(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} numerator
 * @param {number} denominator
 */
export function formatPercent(numerator, denominator) {
  return denominator > 0 ? percentFormat.format(numerator / denominator) : "–";
}

/**
 * Formats a decimal string with digit grouping. It uses BigInt, because conversion to Number would round `amount`.
 * @param {string} amount
 * @param {string} [currency]
 */
export function formatMoney(amount, currency) {
  return `${amount.replace(/^\d+/, (integerPart) => countFormat.format(BigInt(integerPart)))} ${currency}`;
}

/** @param {number} timestampMs */
export function formatTimeOfDay(timestampMs) {
  return timeOfDayFormat.format(timestampMs);
}

/** @param {string | number} timestamp */
export function formatLocalTime(timestamp) {
  return localTimeFormat.format(new Date(timestamp));
}

/** @param {string | number} timestamp */
export function formatUTCTime(timestamp) {
  return `${new Date(timestamp).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

/** @param {string} timestamp */
export function formatLocalAndUTC(timestamp) {
  return `${formatLocalTime(timestamp)} (${formatUTCTime(timestamp)})`;
}

/** @type {[number, string][]} */
const DURATION_UNITS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
];

/** @param {number} durationMs */
export function formatDuration(durationMs) {
  if (durationMs < 1000) return `${Math.round(durationMs)} ms`;
  if (durationMs < 59_950) return `${formatCount(durationMs / 1000)} s`;
  const seconds = Math.round(durationMs / 1000);
  const unitIndex = DURATION_UNITS.findIndex(([unitSeconds]) => seconds >= unitSeconds);
  const [[majorSeconds, majorUnit], [minorSeconds, minorUnit]] = DURATION_UNITS.slice(unitIndex);
  const minorCount = Math.floor((seconds % majorSeconds) / minorSeconds);
  return `${Math.floor(seconds / majorSeconds)} ${majorUnit}${minorCount ? ` ${minorCount} ${minorUnit}` : ""}`;
}

/**
 * @template T
 * @param {T[]} list
 * @param {(element: T) => number} getValue
 */
export function sumBy(list, getValue) {
  return list.reduce((total, element) => total + getValue(element), 0);
}
