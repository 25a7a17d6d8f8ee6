import assert from "node:assert/strict";
import { test } from "node:test";
import { buildRefund, describeLineItem, describeOrderDetails } from "../../console/lib/orders.js";

const sale = { items: [{ id: "weekend", name: "Weekend pass" }] };
const lineItems = [
  { item: "vip", quantity: 1, refunded_quantity: 1 },
  { item: "weekend", quantity: 3, refunded_quantity: 1 },
  { item: "shirt", quantity: 1, refunded_quantity: 0 },
];

test("a line item has its refunded units, and its id if the item was removed", () => {
  assert.deepEqual(
    lineItems.slice(1).map((lineItem) => describeLineItem(sale, lineItem)),
    ["3 × Weekend pass (1 refunded)", "1 × shirt"],
  );
});

test("an order's details include choice 0 and the rejected item's name", () => {
  assert.equal(describeOrderDetails(sale, {}), "");
  assert.equal(describeOrderDetails(sale, { rejected_item: "weekend" }), "Because of Weekend pass");
  assert.equal(
    describeOrderDetails(sale, { presale: "members", rank: 7, choice: 0, refunded_total: "1000.50", currency: "EUR" }),
    "Presale members. Rank 7 in the draw. Got choice 1. 1,000.50 EUR refunded",
  );
});

test("a refund omits empty and zero quantities, and is complete with the last unit", () => {
  assert.deepEqual(buildRefund(lineItems, { "quantity-1": 2, "quantity-2": 0 }), {
    lineItems: [{ item: "weekend", quantity: 2 }],
    isComplete: false,
    errors: [],
  });
  assert.equal(buildRefund(lineItems, { "quantity-1": 2, "quantity-2": 1 }).isComplete, true);
});

test("an invalid quantity is an error at its field", () => {
  assert.deepEqual(buildRefund(lineItems, { "quantity-1": 3, "quantity-2": "-1" }).errors, [
    { field: "quantity-1", message: "must be a whole number from 0 to 2" },
    { field: "quantity-2", message: "must be a whole number from 0 to 1" },
  ]);
});

test("an empty refund is an error at the first line item with remaining units", () => {
  assert.deepEqual(
    buildRefund(lineItems, {}).errors.map(({ field }) => field),
    ["quantity-1"],
  );
});
