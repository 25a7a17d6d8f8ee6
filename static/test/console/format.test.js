import assert from "node:assert/strict";
import { test } from "node:test";
import { describeCapacityUsage } from "../../console/lib/capacity.js";
import { formatCountOf, formatDuration, formatMoney, formatPercent } from "../../console/lib/format.js";

test("an amount above Number.MAX_SAFE_INTEGER is not rounded", () => {
  assert.equal(formatMoney("9007199254740993.10", "EUR"), "9,007,199,254,740,993.10 EUR");
});

test("a duration has at most two units", () => {
  for (const [durationMs, expected] of [
    [999, "999 ms"],
    [1500, "1.5 s"],
    [59_950, "1 min"],
    [61_000, "1 min 1 s"],
    [93_784_000, "1 d 2 h"],
  ]) {
    assert.equal(formatDuration(durationMs), expected);
  }
});

test("a count pluralizes its noun, and a percentage of zero is a dash", () => {
  assert.deepEqual([formatCountOf(1, "unit"), formatCountOf(1200, "unit")], ["1 unit", "1,200 units"]);
  assert.deepEqual([formatPercent(1, 3), formatPercent(0, 0)], ["33.3%", "–"]);
});

test("capacity usage is omitted for the default capacity, also during a warm-up", () => {
  for (const [capacity, warming_up, expected] of [
    [400_000, false, ""],
    [133_333, true, ""],
    [200_000, false, "0.5% of capacity"],
    [2000, true, "50% of capacity"],
  ]) {
    assert.equal(describeCapacityUsage({ load: 1000, workers: 2, capacity, warming_up }), expected);
  }
});
