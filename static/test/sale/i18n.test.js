import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { chineseCartMessages, englishCartMessages } from "../../sale/i18n/cart-messages.js";
import { englishMessages } from "../../sale/i18n/en.js";
import { chineseMessages } from "../../sale/i18n/zh.js";
import { installSalePageGlobals } from "../helpers.js";

installSalePageGlobals();
const { formatDuration, formatMoney, getCountdownParts } = await import("../../sale/i18n/format.js");
const { detectLanguage, formatErrorCode, switchLanguage } = await import("../../sale/i18n/language.js");
const { state, updateState } = await import("../../sale/model/state.js");

beforeEach(() => {
  installSalePageGlobals();
  Object.defineProperty(navigator, "languages", { value: ["fr", "en-GB"], configurable: true });
  updateState({ language: "en" });
});

test("both languages have the same keys and placeholders", () => {
  const listPlaceholders = (messages) => Object.entries(messages).map(([key, text]) => [key, text.match(/\{\w+\}/g)]);
  assert.deepEqual(listPlaceholders(chineseMessages), listPlaceholders(englishMessages));
  assert.deepEqual(listPlaceholders(chineseCartMessages), listPlaceholders(englishCartMessages));
});

test("a stored selection overrides ?lang=, which overrides navigator.languages", () => {
  detectLanguage();
  assert.equal(state.language, "en");
  for (const query of ["?lang=zh-CN", ""]) {
    location.search = query;
    detectLanguage();
    assert.equal(state.language, "zh-Hans");
  }
  switchLanguage();
  assert.equal(state.language, "en");
});

test("an error code falls back from its reason text to its error text to the generic text", () => {
  assert.equal(formatErrorCode("sold_out"), englishMessages.error_sold_out);
  assert.equal(formatErrorCode("sold_out", ["reason"]), englishMessages.reason_sold_out);
  assert.equal(formatErrorCode("by_shop", ["reason"]), englishMessages.error_by_shop);
  assert.equal(formatErrorCode("future_code"), englishMessages.error_other);
});

test("an amount keeps its number of decimals", () => {
  assert.equal(formatMoney("1290.00"), "€1,290.00");
  assert.match(formatMoney("1500", "JPY"), /¥1,500$/);
  assert.match(formatMoney("1.250", "KWD"), /^KWD\s1\.250$/);
});

test("a duration uses the given rounding function", () => {
  assert.equal(formatDuration(119, Math.floor), "119 seconds");
  assert.equal(formatDuration(150, Math.floor), "2 minutes");
  assert.equal(formatDuration(150, Math.ceil), "3 minutes");
  assert.equal(formatDuration(7200, Math.floor), "2 hours");
});

test("a countdown rounds up and is never negative", () => {
  for (const [remainingMs, expected] of [
    [1, "00:00:00:01"],
    [0, "00:00:00:00"],
    [-5000, "00:00:00:00"],
    [93_784_000, "01:02:03:04"],
  ]) {
    assert.equal(Object.values(getCountdownParts(remainingMs)).join(":"), expected);
  }
});
