import assert from "node:assert/strict";
import { test } from "node:test";
import { mergeDocuments } from "../../console/lib/merge.js";
import { parseIdList, toDocument, toLocalPath } from "../../console/lib/sale-document.js";

const omitUndefined = (value) => JSON.parse(JSON.stringify(value));
const saturday = { id: "sat", name: "Saturday", stock: 10 };
const sunday = { id: "sun", name: "Sunday", stock: 20 };
const pass = { id: "sat", name: "Pass", price: "60.00", quotas: ["sat"] };
const members = { id: "members", opens_at: "2027-02-28T12:00:00+09:00", max_units: 5 };
const base = { quotas: [saturday, sunday], items: [pass], presales: [members] };
const mergeChanges = (local, remote) =>
  mergeDocuments({ base, local: { ...base, ...local }, remote: { ...base, ...remote } });

test("a document has every editable field of a sale, and no counter", () => {
  const item = { ...pass, stock: 0, waves: [], requires: ["vip"], limit_per_buyer: 2, min_quantity: 2 };
  const fields = { id: "con", max_line_items: 3, waiting_list_after_sell_out: true };
  const sale = {
    ...fields,
    revision: 4,
    quotas: [{ ...saturday, paid: 1 }],
    items: [{ ...item, own_released: 0, held: 1 }],
    presales: [{ ...members, units: 1 }],
  };
  assert.deepEqual(omitUndefined(toDocument(sale)), {
    ...fields,
    quotas: [saturday],
    items: [item],
    presales: [members],
  });
  assert.deepEqual(omitUndefined(toDocument({ items: [] })), { quotas: [], items: [], presales: [] });
});

test("quotas and presales are merged by id and by field", () => {
  const press = { id: "press", opens_at: "2027-02-27T00:00:00Z" };
  const { merged, conflicts } = mergeChanges(
    {
      quotas: [{ ...saturday, name: "Day 1" }, sunday],
      presales: [{ ...members, opens_at: "2027-02-28T03:00:00.000Z", max_units: 9 }],
    },
    { quotas: [{ ...saturday, stock: 15 }], presales: [members, press] },
  );
  assert.deepEqual(conflicts, []);
  assert.deepEqual(merged, {
    quotas: [{ id: "sat", name: "Day 1", stock: 15 }],
    items: [pass],
    presales: [{ ...members, max_units: 9 }, press],
  });
});

test("an item's quota ids are one value, and a removed own stock differs from 0", () => {
  const { conflicts } = mergeChanges(
    { items: [{ ...pass, quotas: ["sat", "sun"], stock: 0 }] },
    { items: [{ ...pass, quotas: ["sun"], stock: 3 }] },
  );
  assert.deepEqual(conflicts, [
    { path: "items[sat].quotas", local: ["sat", "sun"], remote: ["sun"] },
    { path: "items[sat].stock", local: 0, remote: 3 },
  ]);
});

test("removing a quota to which the other side added stock is a conflict", () => {
  const restocked = { ...sunday, stock: 25 };
  assert.deepEqual(mergeChanges({ quotas: [saturday] }, { quotas: [saturday, restocked] }).conflicts, [
    { path: "quotas[sun]", local: undefined, remote: restocked },
  ]);
});

test("an error's index in the merged document becomes the form's index, or an id", () => {
  const local = { ...base, quotas: [sunday] };
  assert.deepEqual(
    ["quotas[1].waves[0].at", "quotas[0].stock", "quotas"].map((path) => toLocalPath(path, base, local)),
    [
      { path: "quotas[0].waves[0].at", isLocal: true },
      { path: "quotas[sat].stock", isLocal: false },
      { path: "quotas", isLocal: true },
    ],
  );
});

test("ids are separated by commas or white space", () => {
  assert.deepEqual(parseIdList(" sat,sun ,, day-3.a\u00a0b，c"), ["sat", "sun", "day-3.a", "b", "c"]);
  assert.equal(parseIdList(" , "), undefined);
});
