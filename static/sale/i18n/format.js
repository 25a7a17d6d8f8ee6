import { state } from "../model/state.js";

/** Returns the browser's regional variant of `state.language`, so that en-GB uses its own date format. */
function getLocale() {
  return (state.language === "en" && navigator.languages.find((tag) => /^en-[A-Z]{2}$/.test(tag))) || state.language;
}

/**
 * @param {string} amount With exactly the decimals of `currency`.
 * @param {string} [currency]
 */
export function formatMoney(amount, currency = state.sale.currency) {
  const decimals = amount.split(".")[1]?.length ?? 0;
  const digitOptions = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return Number(amount).toLocaleString(getLocale(), { style: "currency", currency, ...digitOptions });
}

/** @param {number} count */
export function formatCount(count) {
  return count.toLocaleString(getLocale());
}

/** @param {number} timestampMs */
export function formatTimestamp(timestampMs) {
  return new Date(timestampMs).toLocaleString(getLocale(), {
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
    timeZoneName: "short",
  });
}

/**
 * Formats `seconds` in the largest unit of which there are at least 2.
 * @param {number} seconds
 * @param {(value: number) => number} round Math.floor for a guaranteed duration, Math.ceil for an estimated wait.
 */
export function formatDuration(seconds, round) {
  const [unit, unitSeconds] = seconds >= 7200 ? ["hour", 3600] : seconds >= 120 ? ["minute", 60] : ["second", 1];
  return round(seconds / unitSeconds).toLocaleString(getLocale(), { style: "unit", unit, unitDisplay: "long" });
}

/**
 * Splits `remainingMs` into zero-padded units. It rounds up, so the countdown does not reach zero early.
 * @param {number} remainingMs
 */
export function getCountdownParts(remainingMs) {
  const totalSeconds = Math.max(0, Math.ceil(remainingMs / 1000));
  /** @param {number} value */
  const padNumber = (value) => String(Math.floor(value)).padStart(2, "0");
  return {
    days: padNumber(totalSeconds / 86400),
    hours: padNumber((totalSeconds / 3600) % 24),
    minutes: padNumber((totalSeconds / 60) % 60),
    seconds: padNumber(totalSeconds % 60),
  };
}
