import assert from "node:assert/strict";
import { test } from "node:test";
import { getPresaleState, isInPresale } from "../../console/lib/presales.js";
import { listReportQuotas } from "../../console/lib/report-stock.js";
import { computeTotals, getSelectedUnits, listQuotas } from "../../console/lib/stock.js";

const createEntry = (id, fields) => ({ id, name: id, held: 0, paid: 0, assured: 0, waiting: 0, ...fields });
const waves = [{ at: "2100-01-01T00:00:00Z", stock: 5 }];
const convention = {
  quotas: [
    createEntry("sat", { name: "", stock: 10, waves, released: 10, available: 4, paid: 3, held: 3, waiting: 1 }),
    createEntry("sun", { stock: 20, released: 20, available: 15, paid: 3, held: 2 }),
  ],
  items: [
    createEntry("sat", { quotas: ["sat"], released: 10, available: 4, held: 1, waiting: 1 }),
    createEntry("weekend", { quotas: ["sat", "sun"], released: 10, available: 4, paid: 3 }),
    createEntry("vip", { quotas: ["sat", "sun"], stock: 30, own_released: 30, released: 10, available: 4, held: 2 }),
    createEntry("shirt", { stock: 0, waves, released: 0, available: 0 }),
  ],
};

test("the quotas are the shared ones and each item's own stock, including a stock of 0", () => {
  assert.deepEqual(
    listQuotas(convention).map(({ key, name, released, available }) => [key, name, released, available]),
    [
      ["@sat", "sat", 10, 4],
      ["@sun", "sun", 20, 15],
      ["vip", "vip", 30, 28],
      ["shirt", "shirt", 0, 0],
    ],
  );
});

test("totals count each unit of stock once, and each ordered unit once", () => {
  assert.deepEqual(computeTotals(convention), {
    ...{ stock: 70, released: 60, available: 47, paidStock: 6 },
    ...{ paid: 3, held: 3, assured: 0, waiting: 1 },
  });
});

test("a plain sale's totals are the sums over its items", () => {
  const item = { stock: 5, waves, released: 5, available: 1, paid: 2, held: 1, assured: 1 };
  assert.deepEqual(computeTotals({ items: [createEntry("a", item), createEntry("b", item)] }), {
    ...{ stock: 20, released: 10, available: 2, paidStock: 4 },
    ...{ paid: 4, held: 2, assured: 2, waiting: 0 },
  });
});

test("a key distinguishes an item from a quota with the same id", () => {
  assert.deepEqual(
    ["sat", "@sat", "@weekend"].map((key) => getSelectedUnits(convention, key)?.held),
    [1, 3, undefined],
  );
});

test("the report lists no stock for an item that has only shared quotas", () => {
  const report = { ...convention, items: convention.items.map((item) => ({ stock: 0, ...item })) };
  assert.deepEqual(
    listReportQuotas(report).map(({ name }) => name),
    ["sat", "sun", "vip", "shirt"],
  );
});

test("a presale's state follows its opening, its cap and the sale", () => {
  const [presaleOpening, saleOpening] = ["2027-03-01T00:00:00Z", "2027-03-02T00:00:00Z"];
  for (const [nowMs, state, fields, expected] of [
    [Date.parse(presaleOpening) - 1, "scheduled", {}, "scheduled"],
    [Date.parse(presaleOpening), "scheduled", {}, "open"],
    [Date.parse(presaleOpening), "scheduled", { max_units: 6 }, "open"],
    [Date.parse(presaleOpening), "scheduled", { max_units: 5 }, "full"],
    [Date.parse(presaleOpening), "paused", {}, "paused"],
    [Date.parse(presaleOpening), "closed", {}, "ended"],
    [Date.parse(saleOpening), "open", { max_units: 5 }, "ended"],
  ]) {
    const presale = { id: "members", opens_at: presaleOpening, units: 5, ...fields };
    const sale = { state, opens_at: saleOpening, presales: [presale] };
    assert.equal(getPresaleState(presale, sale, nowMs), expected);
    assert.equal(isInPresale(sale, nowMs), expected === "open" || expected === "full");
  }
});
