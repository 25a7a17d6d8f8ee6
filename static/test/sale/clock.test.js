import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { advanceTimers, installSalePageGlobals, mockFetch, mockTimers, throwNetworkError } from "../helpers.js";

installSalePageGlobals();
const { getServerTime, runClockTick, syncClock } = await import("../../sale/model/clock.js");
const { getBestStockState, getPhase, getStockState, isEntryPeriod } = await import("../../sale/model/selectors.js");
const { updateState } = await import("../../sale/model/state.js");

const SERVER_OFFSET_MS = Date.parse("2027-03-01T12:00:00Z");
let monotonicMs = 0;

const formatServerTime = (elapsedMs) => new Date(SERVER_OFFSET_MS + elapsedMs).toISOString();

/** Returns a /v1/time response with the given latency in each direction. */
function createTimeResponse(requestLatencyMs, responseLatencyMs) {
  return () => {
    const body = { now_ms: SERVER_OFFSET_MS + monotonicMs + requestLatencyMs };
    monotonicMs += requestLatencyMs + responseLatencyMs;
    return Response.json(body);
  };
}

async function syncWithStatus(t, fields) {
  mockFetch(t, createTimeResponse(0, 0));
  await syncClock();
  const schedule = { opens_at: formatServerTime(1000), closes_at: formatServerTime(9000) };
  updateState({ status: { state: "scheduled", ...schedule, ...fields } });
}

beforeEach((t) => {
  monotonicMs = 0;
  mockTimers(t);
  t.mock.method(performance, "now", () => monotonicMs);
});

test("the server time is NaN until a request succeeds", async (t) => {
  const { getServerTime: getUnsyncedTime, syncClock: syncNewClock } = await import("../../sale/model/clock.js?new");
  mockFetch(t, throwNetworkError);
  await syncNewClock();
  assert.equal(getUnsyncedTime(), NaN);
});

test("the offset comes from the sample with the lowest round-trip time", async (t) => {
  mockFetch(t, createTimeResponse(800, 10), createTimeResponse(10, 10), createTimeResponse(10, 300));
  await syncClock();
  assert.equal(getServerTime(), SERVER_OFFSET_MS + monotonicMs);
});

test("a jump of Date.now() against performance.now() starts a synchronization", async (t) => {
  const requests = mockFetch(t, createTimeResponse(0, 0));
  runClockTick();
  monotonicMs += 1000;
  await advanceTimers(t, 1000);
  assert.equal(requests.length, 0);
  await advanceTimers(t, 1000);
  assert.notEqual(requests.length, 0);
});

test("the phase changes at opens_at and closes_at without a status poll", async (t) => {
  for (const [state, elapsedMs, expected] of [
    ["scheduled", 999, "scheduled"],
    ["scheduled", 1000, "open"],
    ["paused", 1000, "paused"],
    ["open", 8999, "open"],
    ["paused", 9000, "closed"],
  ]) {
    await syncWithStatus(t, { state });
    monotonicMs = elapsedMs;
    assert.equal(getPhase(), expected, `${state} at ${elapsedMs} ms`);
  }
});

test("the entry period ends at draw_at", async (t) => {
  await syncWithStatus(t, { line: { draw_at: formatServerTime(5000), drawn: false } });
  monotonicMs = 4999;
  assert.equal(isEntryPeriod(), true);
  monotonicMs = 5000;
  assert.equal(isEntryPeriod(), false);
});

test("an all_held item becomes available at next_wave_at, and a sold_out item does not", async (t) => {
  await syncWithStatus(t, { next_wave_at: formatServerTime(5000) });
  const items = { eu42: { availability: "all_held" }, eu43: { availability: "sold_out" } };
  updateState({ statusItemsByID: new Map(Object.entries(items)) });
  assert.equal(getBestStockState(), "unreleased");
  monotonicMs = 5000;
  assert.deepEqual([getStockState("eu42"), getStockState("eu43")], ["available", "sold_out"]);
});
