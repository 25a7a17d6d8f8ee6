import assert from "node:assert/strict";
import { test } from "node:test";
import { mergeDocuments } from "../../console/lib/merge.js";

const createItem = (id, stock, fields) => ({ id, name: id, price: "10.00", stock, ...fields });
const base = { title: "Drop", opens_at: "2027-03-01T12:00:00+09:00", items: [createItem("a", 50), createItem("b", 5)] };
const mergeChanges = (local, remote, resolutions) =>
  mergeDocuments({ base, local: { ...base, ...local }, remote: { ...base, ...remote } }, resolutions);

test("changes to different fields are both kept", () => {
  const { merged, conflicts } = mergeChanges(
    { title: "New", items: [createItem("a", 50, { price: "9" }), createItem("b", 5)] },
    { items: [createItem("b", 5), createItem("a", 70)] },
  );
  assert.deepEqual(conflicts, []);
  assert.deepEqual(merged, { ...base, title: "New", items: [createItem("b", 5), createItem("a", 70, { price: "9" })] });
});

test("equal instants, empty values and identical edits are not conflicts", () => {
  const local = { opens_at: "2027-03-01T03:00:00.000Z", captcha: false, description: "", title: "Same" };
  const remote = { opens_at: "2027-03-02T00:00:00Z", captcha: true, description: "Text", title: "Same" };
  assert.deepEqual(mergeChanges(local, remote), { merged: { ...base, ...remote }, conflicts: [] });
});

test("zero differs from an absent value, and a cleared field stays cleared", () => {
  const { merged } = mergeChanges({ fallback_percent: 0, title: undefined }, {});
  assert.deepEqual([merged.fallback_percent, merged.title], [0, undefined]);
});

test("a resolution applies only to the remote value that it was made for", () => {
  const local = { items: [createItem("a", 60)] };
  const conflict = { path: "items[a].stock", local: 60, remote: 70 };
  assert.deepEqual(mergeChanges(local, { items: [createItem("a", 70)] }).conflicts, [conflict]);
  for (const [side, expected] of [
    ["local", 60],
    ["remote", 70],
  ]) {
    const { merged, conflicts } = mergeChanges(local, { items: [createItem("a", 70)] }, [{ ...conflict, side }]);
    assert.deepEqual([merged.items, conflicts], [[createItem("a", expected)], []]);
  }
  const { conflicts } = mergeChanges(local, { items: [createItem("a", 80)] }, [{ ...conflict, side: "local" }]);
  assert.deepEqual(conflicts, [{ ...conflict, remote: 80 }]);
});

test("items that either side added or removed are merged by id", () => {
  const { merged, conflicts } = mergeChanges(
    { items: [createItem("b", 5, { waves: [] }), createItem("local", 1)] },
    { items: [createItem("a", 50), createItem("remote", 2)] },
  );
  assert.deepEqual([merged.items.map(({ id }) => id), conflicts], [["local", "remote"], []]);
});

test("removing an item that the other side changed is a conflict", () => {
  const [removed, changed] = [{ items: [createItem("b", 5)] }, { items: [createItem("a", 70), createItem("b", 5)] }];
  const item = changed.items[0];
  assert.deepEqual(mergeChanges(removed, changed).conflicts, [{ path: "items[a]", local: undefined, remote: item }]);
  assert.deepEqual(mergeChanges(changed, removed).conflicts, [{ path: "items[a]", local: item, remote: undefined }]);
});
