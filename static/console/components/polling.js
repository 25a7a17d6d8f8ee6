// Polling, and the banner that lists unavailable dependencies and the time since which data is stale.
/** @import { Dependencies } from "../lib/types.js" */
import { getErrorMessage, requestJSON } from "../lib/api.js";
import { getElement, updateChildren } from "../lib/dom.js";
import { formatTimeOfDay } from "../lib/format.js";
import { describeOutage } from "../lib/warnings.js";
import { renderBanner } from "./elements.js";

// A slower poll is reported as a failure, so that stale data is never displayed as current.
const SLOW_POLL_THRESHOLD_MS = 4000;
const DEPENDENCIES_INTERVAL_MS = 2000;
const DEPENDENCIES_TIMEOUT_MS = 10_000;

/** @type {Map<() => Promise<unknown>, {since: number, cause: string}>} */
const pollFailures = new Map();
/** @type {Dependencies | undefined} */
let dependencies;

function updateOutageBanner() {
  const [failure] = pollFailures.values();
  const outage = describeOutage(dependencies);
  let text = outage && `${outage}. Trying again.`;
  if (failure) {
    const cause = outage || failure.cause;
    text = `Figures are not current since ${formatTimeOfDay(failure.since)}: ${cause}. Trying again.`;
  }
  updateChildren(getElement("#offline"), text && renderBanner("bad", text));
}

/**
 * Runs `task` every `intervalMs` while the tab is visible, until `signal` aborts. Runs never overlap.
 * @param {AbortSignal} signal
 * @param {number} intervalMs
 * @param {() => Promise<unknown>} task
 * @param {() => void} [onFailure] Called when `task` rejects or exceeds SLOW_POLL_THRESHOLD_MS.
 */
export async function startPolling(signal, intervalMs, task, onFailure) {
  let lastSuccessTime = Date.now();
  /** @param {string} [cause] */
  const recordResult = (cause) => {
    if (cause && !signal.aborted) {
      pollFailures.set(task, { since: lastSuccessTime, cause });
      onFailure?.();
    } else {
      lastSuccessTime = Date.now();
      pollFailures.delete(task);
    }
    updateOutageBanner();
  };
  signal.addEventListener("abort", () => recordResult());
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, intervalMs - (performance.now() % intervalMs)));
    if (signal.aborted) return;
    if (document.hidden) continue;
    const slowPollTimer = setTimeout(recordResult, SLOW_POLL_THRESHOLD_MS, "the admin API is slow to answer");
    recordResult(await task().then(() => undefined, getErrorMessage));
    clearTimeout(slowPollTimer);
  }
}

/** @param {Dependencies} [newDependencies] */
function setDependencies(newDependencies) {
  dependencies = newDependencies;
  updateOutageBanner();
}

/**
 * Polls /dependencies and updates the outage banner until `signal` aborts.
 * @param {AbortSignal} signal
 */
export function watchDependencies(signal) {
  // This poll outlives each view, so its requests have their own signal, which abortReads does not abort.
  const loadDependencies = async () => {
    const requestSignal = AbortSignal.any([signal, AbortSignal.timeout(DEPENDENCIES_TIMEOUT_MS)]);
    setDependencies(await requestJSON("GET", "/dependencies", { signal: requestSignal }));
  };
  signal.addEventListener("abort", () => setDependencies());
  void startPolling(signal, DEPENDENCIES_INTERVAL_MS, loadDependencies, setDependencies);
}
