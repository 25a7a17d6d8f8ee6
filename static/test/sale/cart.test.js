import assert from "node:assert/strict";
import { test } from "node:test";
import {
  computeTotal,
  excludeItems,
  findCartError,
  findItem,
  getMaxQuantity,
  refreshLines,
  setQuantity,
  stepQuantity,
} from "../../sale/lib/cart-rules.js";
import { getReachedLimit } from "../../sale/lib/order-rules.js";
import { getPresaleAccess } from "../../sale/lib/presale-rules.js";

const sale = {
  currency: "EUR",
  decimals: 2,
  limit_per_buyer: 4,
  max_line_items: 3,
  max_lapsed_holds: 2,
  max_unpaid_orders: 3,
  items: [
    { id: "day", price: "0.10" },
    { id: "group", price: "40.00", min_quantity: 3 },
    { id: "vip", price: "250.00", limit_per_buyer: 2 },
    { id: "shirt", price: "19.99", requires: ["vip", "group"] },
    { id: "print", price: "5.00", requires: ["shirt"], limit_per_buyer: 6 },
  ],
};

/** Returns line items for the quantities by item id. */
const createLines = (quantities) => Object.entries(quantities).map(([item, quantity]) => ({ item, quantity }));
const createPaidOrder = (quantities) => ({ state: "paid", line_items: createLines(quantities) });
const refundedOrder = { state: "paid", line_items: [{ item: "vip", quantity: 2, refunded_quantity: 2 }] };

test("a cart's error names the first item that violates a rule", () => {
  for (const [quantities, orders, code, item] of [
    [{ day: 2, vip: 2, shirt: 4 }, []],
    [{ day: 3, vip: 2 }, [], "sale_limit", "day"],
    [{ day: 3 }, [createPaidOrder({ vip: 2 })], "sale_limit", "day"],
    [{ day: 3 }, [createPaidOrder({ vip: 1, shirt: 4 })]],
    [{ vip: 2 }, [createPaidOrder({ vip: 1 })], "item_limit", "vip"],
    [{ vip: 2 }, [refundedOrder]],
    [{ vip: 1, shirt: 5 }, [], "item_limit", "shirt"],
    [{ vip: 1, shirt: 1, print: 6 }, []],
    [{ group: 2 }, [], "min_quantity", "group"],
    [{ day: 1, shirt: 1 }, [], "requirement_not_met", "shirt"],
    [{ shirt: 1 }, [createPaidOrder({ group: 3 })]],
    [{ shirt: 1 }, [refundedOrder], "requirement_not_met", "shirt"],
    [{ shirt: 1 }, [{ ...createPaidOrder({ vip: 1 }), state: "expired" }], "requirement_not_met", "shirt"],
    [{ day: 1, vip: 1, shirt: 1, print: 1 }, [], "max_line_items", "day"],
    [{ day: 1, removed: 1 }, [], "not_found", "removed"],
  ]) {
    const actual = findCartError(createLines(quantities), orders, sale);
    assert.deepEqual(actual, code && { code, item }, JSON.stringify([quantities, orders]));
  }
});

test("the maximum quantity of an add-on ignores the sale's limit", () => {
  const orders = [createPaidOrder({ day: 2, vip: 1, shirt: 1 })];
  const maxQuantities = sale.items.map((item) => getMaxQuantity(item, orders, sale));
  assert.deepEqual(maxQuantities, [1, 1, 1, 3, 6]);
});

test("a buyer reaches the limit only when no item can be ordered", () => {
  const restrictedSale = { ...sale, items: sale.items.slice(1, 3) };
  for (const [quantities, currentSale, expected] of [
    [{ day: 4 }, sale, "limit_per_buyer"],
    [{ group: 4 }, sale, ""],
    [{ group: 4, shirt: 4, print: 6 }, sale, "limit_per_buyer"],
    [{ vip: 1 }, restrictedSale, ""],
    [{ vip: 2 }, restrictedSale, "item_limits"],
  ]) {
    assert.equal(getReachedLimit([createPaidOrder(quantities)], currentSale), expected, JSON.stringify(quantities));
  }
});

test("the total uses current prices and has the currency's decimals", () => {
  assert.equal(computeTotal(createLines({ day: 3, shirt: 3, removed: 1 }), sale), "60.27");
  assert.equal(computeTotal([], sale), "0.00");
});

test("a step skips the quantities below min_quantity", () => {
  for (const [itemID, quantity, step, expected] of [
    ["group", 0, 1, 3],
    ["group", 3, 1, 4],
    ["group", 3, -1, 0],
    ["day", 1, -1, 0],
    ["day", 0, -1, 0],
  ]) {
    assert.equal(stepQuantity(findItem(sale, itemID), quantity, step), expected);
  }
});

test("setting a quantity keeps the selected price, sorts the lines and drops removed items", () => {
  const vipLine = { item: "vip", quantity: 1, price: "200.00" };
  const cart = setQuantity([vipLine, { item: "removed", quantity: 1 }], findItem(sale, "day"), 1, sale);
  assert.deepEqual(cart, [...refreshLines(createLines({ day: 1 }), sale), vipLine]);
  assert.deepEqual(setQuantity(cart, findItem(sale, "vip"), 2, sale)[1], { ...vipLine, quantity: 2 });
  assert.deepEqual(setQuantity(cart, findItem(sale, "day"), 0, sale), [vipLine]);
});

test("excluding an item also excludes the add-ons that no paid order supports", () => {
  const cart = createLines({ day: 1, vip: 1, shirt: 1, print: 1 });
  const excludeVIP = (orders) => excludeItems(cart, (id) => id === "vip", orders, sale).map(({ item }) => item);
  assert.deepEqual(excludeVIP([]), ["day"]);
  assert.deepEqual(excludeVIP([createPaidOrder({ vip: 1 })]), ["day", "shirt", "print"]);
});

test("a buyer's opening is that of their earliest presale that is not full", () => {
  const presales = [
    ["staff", 100, "full"],
    ["members", 200, "scheduled"],
    ["newsletter", 300, "scheduled"],
  ].map(([id, opensAtMs, state]) => ({ id, state, opens_at: new Date(opensAtMs).toISOString() }));
  for (const [memberIDs, nowMs, kind, opensAtMs] of [
    [null, 250, "signIn", 200],
    [[], 250, "nonMember", Infinity],
    [["unknown"], 250, "nonMember", Infinity],
    [["staff"], 250, "full", Infinity],
    [["staff", "newsletter"], 250, "scheduled", 300],
    [["newsletter", "members"], 199, "scheduled", 200],
    [["members"], 200, "open", 200],
  ]) {
    assert.deepEqual(getPresaleAccess(presales, memberIDs, nowMs), { kind, opensAtMs });
  }
  assert.equal(getPresaleAccess(presales.slice(0, 1), null, 250).kind, "full");
  assert.equal(getPresaleAccess([], null, 250).kind, "");
});
