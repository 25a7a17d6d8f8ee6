/** @import { ApiResponse } from "../lib/types.js" */
import { createPoller } from "../lib/poller.js";
import { requestJSON } from "./api.js";
import { updateState } from "./state.js";

// The first request includes connection setup, so the sample with the lowest round-trip time is used.
const CLOCK_SAMPLE_COUNT = 3;
const CLOCK_RESYNC_MS = 300_000;
const CLOCK_JUMP_THRESHOLD_MS = 500;

let serverOffsetMs = NaN;
let lastDateOffsetMs = NaN;

/**
 * Returns the server's Unix time in milliseconds, independent of the device's wall clock.
 * It is NaN before the first synchronization, so every comparison with it is false.
 */
export function getServerTime() {
  return performance.now() + serverOffsetMs;
}

export const syncClock = createPoller(async () => {
  let minRoundTripMs = Infinity;
  for (let sample = 0; sample < CLOCK_SAMPLE_COUNT; sample++) {
    const sentAt = performance.now();
    /** @type {ApiResponse<{now_ms: number}>} */
    const response = await requestJSON("/v1/time");
    if (!response.body) return minRoundTripMs < Infinity ? CLOCK_RESYNC_MS : response.retryAfterMs;
    const roundTripMs = performance.now() - sentAt;
    if (roundTripMs < minRoundTripMs) {
      minRoundTripMs = roundTripMs;
      serverOffsetMs = response.body.now_ms - (sentAt + roundTripMs / 2);
      updateState({});
    }
  }
  return CLOCK_RESYNC_MS;
});

/** Renders the page at each whole second of server time, so that Buy is enabled exactly at `opens_at`. */
export function runClockTick() {
  // performance.now() stops during device sleep, which changes its offset from Date.now().
  const dateOffsetMs = Date.now() - performance.now();
  if (Math.abs(dateOffsetMs - lastDateOffsetMs) > CLOCK_JUMP_THRESHOLD_MS) void syncClock();
  lastDateOffsetMs = dateOffsetMs;
  updateState({});
  setTimeout(runClockTick, Math.ceil(1000 - (getServerTime() % 1000)) || 100);
}
