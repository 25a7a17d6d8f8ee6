/** @import { englishCartMessages } from "./cart-messages.js" */
import { readStorage, writeStorage } from "../lib/storage.js";
import { state, updateState } from "../model/state.js";
import { englishMessages } from "./en.js";
import { chineseMessages } from "./zh.js";

/** @type {Record<typeof state.language, Record<string, string>>} */
const messages = { en: { ...englishMessages }, "zh-Hans": { ...chineseMessages } };

/**
 * @param {Record<string, string>} english
 * @param {Record<string, string>} chinese
 */
export function addMessages(english, chinese) {
  Object.assign(messages.en, english);
  Object.assign(messages["zh-Hans"], chinese);
}

/** Sets `state.language` from the stored selection, else from ?lang=, else from `navigator.languages`. */
export function detectLanguage() {
  // The return URL from the checkout has no ?lang=, so the parameter is stored.
  const linkLanguage = new URLSearchParams(location.search).get("lang") ?? readStorage("linkLanguage");
  writeStorage("linkLanguage", linkLanguage);
  const preferredTags = [readStorage("language"), linkLanguage, ...navigator.languages];
  const supportedTag = preferredTags.find((tag) => /^(en|zh)\b/i.test(tag)) ?? "en";
  updateState({ language: /^zh/i.test(supportedTag) ? "zh-Hans" : "en" });
}

export function switchLanguage() {
  writeStorage("language", state.language === "en" ? "zh" : "en");
  detectLanguage();
}

/**
 * @param {keyof typeof englishMessages | keyof typeof englishCartMessages} key
 * @param {Record<string, string | number>} [values] The values of the message's {placeholders}.
 */
export function formatMessage(key, values = {}) {
  return messages[state.language][key].replace(/\{(\w+)\}/g, (_, name) => String(values[name]));
}

/**
 * @param {string} code An error code or an order's `reason`. An unknown code gets a generic message.
 * @param {string[]} [prefixes] The message key prefixes to try before "error". "reason" selects the past-tense text,
 *   which stays true when the sale changes.
 * @param {Record<string, string | number>} [values]
 */
export function formatErrorCode(code, prefixes = [], values = {}) {
  const keys = [...prefixes, "error"].map((prefix) => `${prefix}_${code}`);
  const key = keys.find((candidate) => candidate in messages.en) ?? "error_other";
  const { limit_per_buyer: limit, max_lapsed_holds: lapses, max_line_items: lines } = state.sale;
  return formatMessage(/** @type {keyof typeof englishMessages} */ (key), { limit, lapses, lines, ...values });
}
