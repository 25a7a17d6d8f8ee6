import assert from "node:assert/strict";
import { test } from "node:test";

// The formatters read the zone when their modules load.
process.env.TZ = "Europe/Berlin";
const { describeAction } = await import("../../console/lib/action-log.js");
const { formatFieldValue, getErrorLabel, getFieldLabel, humanizeMessage } = await import("../../console/lib/labels.js");
const { findInstants, toLocalInput } = await import("../../console/lib/local-time.js");
const { describeOutage, getInvitationWarning, isLongExtension } = await import("../../console/lib/warnings.js");

const NOON = "2027-03-01T12:00:00Z";
const NOON_TEXT = "1 Mar 2027, 13:00:00 (2027-03-01 12:00:00 UTC)";

test("log entries read as sentences", () => {
  for (const [action, detail, expected] of [
    ["add_stock", "eu42, add: 1", "Added 1 unit to item eu42."],
    ["add_quota_stock", "sat, add: 25", "Added 25 units to quota sat."],
    ["refund_order", "ab12, weekend: 1, shirt: 2", "Refunded 1 × weekend and 2 × shirt of order ab12."],
    ["edit", "closes_at, items, title", "Changed “Closes”, “Items” and “Title”."],
    ["notice", "text: Back soon, at: noon", "Posted the notice “Back soon, at: noon”."],
    ["notice", "text: ", "Took the notice down."],
    ["extend_holds", `expires_at: ${NOON}`, `Extended all holds until ${NOON_TEXT}.`],
    ["extend_holds", "", "Extended all holds."],
    ["put_coupon", "A, percent_off: 12.5, uses: 5, active: false", "Saved coupon A: 12.5% off, 5 uses, retired."],
    ["cancel_order", "ab12, refund: true", "Refunded order ab12."],
    ["cancel_order", "ab12, refund: false", "Cancelled order ab12."],
    ["import_list", "block, ip, remove", "Removed a file's values from the blocked addresses."],
    ["import_invitations", "presale: fans, remove", "Removed a file's values from the invitations of presale fans."],
    ["invite", "", "Invited a buyer."],
    ["future_action", "x", "Future action: x."],
  ]) {
    assert.equal(describeAction(action, detail), expected);
  }
});

test("messages use the form's labels and keep quoted input", () => {
  assert.equal(
    humanizeMessage("must be after opens_at and before closes_at"),
    "must be after “Opens” and before “Closes”",
  );
  assert.equal(humanizeMessage('"opens_at" is not item my_item'), '"opens_at" is not item my_item');
  assert.equal(humanizeMessage(`it closes at ${NOON}.`), `it closes at ${NOON_TEXT}.`);
  assert.equal(getFieldLabel("items[42].stock"), "Item 42: Opening stock");
  assert.equal(getErrorLabel("items[0].waves[1].stock"), "Item 1: Wave 2, Units");
  assert.equal(formatFieldValue("items[a].waves", [{ at: NOON, stock: 2 }]), `2 units on ${NOON_TEXT}`);
  assert.deepEqual(
    [undefined, false, 0].map((value) => formatFieldValue("x", value)),
    ["None", "No", "0"],
  );
});

test("a local time has no instant when a clock change skips it, and two when one repeats it", () => {
  assert.deepEqual(findInstants("2027-03-28T02:30"), []);
  assert.deepEqual(findInstants("2027-03-28T03:00"), ["2027-03-28T01:00:00.000Z"]);
  assert.deepEqual(findInstants("2027-10-31T02:30:00"), ["2027-10-31T00:30:00.000Z", "2027-10-31T01:30:00.000Z"]);
  assert.equal(toLocalInput(new Date(NOON)), "2027-03-01T13:00:00");
});

test("warnings name their cause", () => {
  assert.match(getInvitationWarning(true, false), /nobody can order/);
  assert.match(getInvitationWarning(false, true), /everybody can order/);
  assert.equal(getInvitationWarning(true, true) + getInvitationWarning(false, false), "");
  assert.equal(isLongExtension("2027-03-02T12:00:00Z", NOON), false);
  assert.equal(isLongExtension("2027-03-02T12:00:01Z", NOON), true);
  const getOutage = (mysql, redis) => describeOutage({ mysql: { available: mysql }, redis: { available: redis } });
  assert.deepEqual(
    [getOutage(true, true), getOutage(false, true), getOutage(true, false), getOutage(false, false)],
    ["", "MySQL is unavailable", "Redis is unavailable", "MySQL and Redis are unavailable"],
  );
});

test("quotas, presales and an item's options have labels and summaries", () => {
  assert.equal(getFieldLabel("quotas[sat].stock"), "Quota sat: Opening stock");
  assert.equal(getFieldLabel("presales[members].max_units"), "Presale members: Units at most");
  assert.equal(getErrorLabel("quotas[0].waves[0].at"), "Quota 1: Wave 1");
  assert.equal(getErrorLabel("items[1].requires[0]"), "Item 2: Required items");
  for (const [value, expected] of [
    [{ id: "a", name: "A", price: "5", stock: 0 }, "A at 5, 0 units"],
    [{ id: "sat", name: "", stock: 1, waves: [{ at: NOON, stock: 2 }] }, `sat, 1 unit, then 2 units on ${NOON_TEXT}`],
    [{ id: "members", opens_at: NOON, max_units: 5 }, `members from ${NOON_TEXT}, up to 5 units`],
    [
      { name: "B", price: "5", quotas: ["sat", "sun"], requires: ["a", "c"], min_quantity: 2, limit_per_buyer: 3 },
      "B at 5, from sat and sun, only with a or c, at least 2 per order, at most 3 per buyer",
    ],
  ]) {
    assert.equal(formatFieldValue("items[a]", value), expected);
  }
});
