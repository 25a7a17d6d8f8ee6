// The delay after an iteration that threw an exception.
const EXCEPTION_RETRY_MS = 2000;

/**
 * Adds up to 20% to `delayMs` at random, so that clients do not send requests simultaneously.
 * @param {number} delayMs
 */
export function addJitter(delayMs) {
  return delayMs * (1 + Math.random() / 5);
}

/**
 * Returns a function that runs `task` immediately, and again after the delay in milliseconds that each run returns.
 * Runs never overlap. A delay of Infinity suspends polling until the next call.
 * @param {() => Promise<number>} task
 */
export function createPoller(task) {
  let timer = 0;
  let isRunning = false;
  let isRerunRequested = false;
  return async function runTask() {
    clearTimeout(timer);
    isRerunRequested = isRunning;
    if (isRunning) return;
    isRunning = true;
    let nextDelayMs = EXCEPTION_RETRY_MS;
    try {
      const delayMs = await task();
      // `delayMs` is NaN if a response has no poll_after_ms.
      if (delayMs >= 0) nextDelayMs = delayMs;
    } catch (error) {
      reportError(error);
    }
    isRunning = false;
    if (isRerunRequested || nextDelayMs < Infinity) {
      timer = setTimeout(runTask, isRerunRequested ? 0 : addJitter(nextDelayMs));
    }
  };
}
