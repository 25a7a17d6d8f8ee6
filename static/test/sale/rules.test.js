import assert from "node:assert/strict";
import { test } from "node:test";
import {
  findCurrentOrder,
  getOrderKind,
  getReachedLimit,
  isLastAttempt,
  mergeOrders,
} from "../../sale/lib/order-rules.js";
import {
  buildPurchaseBody,
  getButtonState,
  isRejectionObsolete,
  isRetry,
  listOrderPriceChanges,
  listSelectionChanges,
} from "../../sale/lib/purchase-rules.js";

const item = { id: "eu42", name: "EU 42", price: "19.99" };
const sale = {
  items: [item],
  currency: "EUR",
  decimals: 2,
  limit_per_buyer: 3,
  max_lapsed_holds: 2,
  max_unpaid_orders: 3,
};
const line = { item: item.id, quantity: 1, name: item.name, price: item.price, currency: "EUR" };

function createOrder(id, state, { quantity = 1, unit_price, ...fields } = {}) {
  return { id, state, line_items: [{ item: item.id, quantity, unit_price }], ...fields };
}

test("a stale response neither reverts nor removes an order", () => {
  const [paid, held] = [createOrder("a", "paid", { version: 2 }), createOrder("b", "held", { version: 3 })];
  assert.deepEqual(mergeOrders([held], [paid, createOrder("b", "queued")]), [paid, held]);
  assert.deepEqual(mergeOrders([paid, held], []), [paid, held]);
  assert.equal(findCurrentOrder([paid, held, createOrder("c", "queued"), createOrder("d", "rejected")]), held);
});

test("each limit counts only its own orders", () => {
  const [lapsed, cancelledByShop] = [createOrder("a", "expired", { lapsed: true }), createOrder("b", "cancelled")];
  for (const [orders, expected] of [
    [[lapsed, cancelledByShop, createOrder("c", "paid", { quantity: 2 })], ""],
    [[createOrder("c", "paid", { quantity: 3 })], "limit_per_buyer"],
    [[lapsed, lapsed], "max_lapsed_holds"],
    [[lapsed, cancelledByShop, cancelledByShop], "max_unpaid_orders"],
  ]) {
    assert.equal(getReachedLimit(orders, sale), expected);
  }
  const [held, waiting] = [createOrder("z", "held"), createOrder("z", "waiting")];
  assert.equal(isLastAttempt(held, [lapsed, held], sale), true);
  assert.equal(isLastAttempt(held, [cancelledByShop, held], sale), false);
  assert.equal(isLastAttempt(waiting, [lapsed, waiting], sale), false);
});

test("an order read before the draw is not on the waiting list", () => {
  const status = { line: { draw_at: new Date(100).toISOString(), drawn: true } };
  for (const [fields, isEntryPeriod, expected] of [
    [{}, true, "entered"],
    [{}, false, "undecided"],
    [{ rank: 4 }, false, "undecided"],
    [{ rank: 4, position: 2 }, false, "waiting"],
    [{ assured: true }, false, "assured"],
  ]) {
    assert.equal(getOrderKind(createOrder("a", "waiting", fields), status, isEntryPeriod), expected);
  }
  assert.equal(getOrderKind(createOrder("a", "waiting"), {}, false), "waiting");
  assert.equal(getOrderKind(createOrder("a", "waiting"), null, false), "undecided");
});

test("the button is enabled only for a request that can succeed", () => {
  const input = { phase: "open", access: "granted", reachedLimit: "", stockState: "available", hasSelection: true };
  for (const [changes, label, isEnabled] of [
    [{}, "available", true],
    [{ isEntryPeriod: true, isDrawPending: true }, "draw", true],
    [{ isDrawPending: true }, "joinable", true],
    [{ phase: "scheduled", access: "not_invited" }, "not_invited", false],
    [{ reachedLimit: "limit_per_buyer" }, "limit", false],
    [{ isLoading: true }, "loading", false],
    [{ hasSelection: false }, "choose", false],
    [{ hasSelection: false, stockState: "sold_out" }, "sold_out", false],
    [{ isInvalid: true }, "invalid", false],
    [{ needsCaptcha: true }, "captcha", false],
  ]) {
    assert.deepEqual(getButtonState({ ...input, ...changes }), { label, isEnabled });
  }
});

test("a rejection is obsolete once the status contradicts it", () => {
  for (const [code, phase, stockState, expected] of [
    ["all_held", "open", "all_held", false],
    ["all_held", "open", "unreleased", false],
    ["all_held", "open", "available", true],
    ["all_held", "open", "sold_out", true],
    ["all_held", "closed", "all_held", true],
    ["sold_out", "open", "available", true],
    ["paused", "closed", "available", true],
    ["closed", "open", "available", true],
    ["not_open", "scheduled", "available", false],
    ["unknown", "open", "available", false],
  ]) {
    assert.equal(isRejectionObsolete(code, phase, stockState), expected, `${code} ${phase} ${stockState}`);
  }
});

test("an idempotency key is reused only for the same body, until its order is known", () => {
  const body = { item: item.id, quantity: 1 };
  const [purchase, priorOrder] = [{ body, alternatives: [[line]], priorOrderIDs: ["a"] }, createOrder("a", "paid")];
  assert.equal(isRetry(purchase, { ...body }, [priorOrder]), true);
  assert.equal(isRetry(purchase, { ...body, quantity: 2 }, [priorOrder]), false);
  assert.equal(isRetry(purchase, body, [priorOrder, createOrder("b", "cancelled")]), false);
});

test("an edit's price change, currency change or removal is reported", () => {
  const listChanges = (changes) => listSelectionChanges([line], { ...sale, ...changes });
  assert.deepEqual(listChanges({}), []);
  assert.deepEqual(listChanges({ items: [{ ...item, price: "25.00" }] }), [{ line, price: "25.00" }]);
  assert.deepEqual(listChanges({ currency: "USD" }), [{ line, price: "19.99" }]);
  assert.deepEqual(listChanges({ items: [] }), [{ line, price: "" }]);
});

test("an order's price change is reported for the granted choice, and a discount is not", () => {
  const secondChoice = { ...line, price: "25.00" };
  for (const [fields, expected] of [
    [{}, []],
    [{ unit_price: "19.99", total: "17.99" }, []],
    [{ unit_price: "25.00", total: "22.50" }, [{ line, price: "25.00" }]],
    [{ unit_price: "25.00", choice: 1 }, []],
  ]) {
    const order = createOrder("a", "held", fields);
    assert.deepEqual(listOrderPriceChanges({ alternatives: [[line], [secondChoice]] }, order, sale), expected);
  }
});

test("the request body has line_items or choices only if it needs them", () => {
  const [first, second] = [item.id, "socks"].map((id) => ({ item: id, quantity: 1 }));
  const cart = [line, { ...line, ...second }];
  assert.deepEqual(buildPurchaseBody([[line]], ""), first);
  assert.deepEqual(buildPurchaseBody([cart], ""), { line_items: [first, second] });
  assert.deepEqual(buildPurchaseBody([cart, [line]], "SAVE"), {
    choices: [{ line_items: [first, second] }, first],
    coupon: "SAVE",
    coupon_optional: true,
  });
});
