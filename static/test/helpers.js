// Test doubles for the browser globals that the page and the console use.

export function createStorage() {
  const values = new Map();
  return { getItem: (key) => values.get(key) ?? null, setItem: (key, value) => void values.set(key, value) };
}

/** Installs the globals that static/sale reads. Call it before importing a module from sale/model. */
export function installSalePageGlobals() {
  const sale = { id: "drop", revision: 1, currency: "EUR", items: [{ id: "eu42" }, { id: "eu43" }] };
  Object.assign(globalThis, {
    document: { documentElement: { dataset: {} }, getElementById: () => ({ textContent: JSON.stringify(sale) }) },
    location: new URL("https://shop.example/s/drop"),
    history: { replaceState: (_state, _title, url) => (globalThis.location = new URL(url, location)) },
    sessionStorage: createStorage(),
    reportError(error) {
      throw error;
    },
  });
}

/** Returns a value for `mockFetch` that produces a JSON response. */
export function createResponse(status, body, headers) {
  return () => Response.json(body, { status, headers });
}

/** A value for `mockFetch` that fails like a dropped connection. */
export function throwNetworkError() {
  throw new TypeError("injected network error");
}

/**
 * Replaces `fetch` for one test, and returns the array that records its requests.
 * Call number N returns the result of `responses[N]`; the last element repeats.
 */
export function mockFetch(t, ...responses) {
  const requests = [];
  t.mock.method(globalThis, "fetch", async (url, options) => {
    requests.push({ url, ...options });
    return responses[Math.min(requests.length, responses.length) - 1]();
  });
  return requests;
}

export function getIdempotencyKeys(requests) {
  return requests.map(({ headers }) => headers["Idempotency-Key"]);
}

/**
 * Mocks `setTimeout` and `Date` for one test. `clearTimeout` ignores a timer from an earlier test, which a
 * module-level poller can still hold: Node's mock would cancel an unrelated timer in its place.
 */
export function mockTimers(t) {
  t.mock.timers.enable({ apis: ["setTimeout", "Date"] });
  const { setTimeout: setMockTimeout, clearTimeout: clearMockTimeout } = globalThis;
  const timers = new Set();
  globalThis.setTimeout = (...parameters) => {
    const timer = setMockTimeout(...parameters);
    timers.add(timer);
    return timer;
  };
  globalThis.clearTimeout = (timer) => timers.delete(timer) && clearMockTimeout(timer);
}

/** Waits until pending promise callbacks have run. */
function flushPromises() {
  return new Promise(setImmediate);
}

/** Advances the mocked `setTimeout` clock, and runs pending promise callbacks before and after. */
export async function advanceTimers(t, durationMs) {
  await flushPromises();
  t.mock.timers.tick(durationMs);
  await flushPromises();
}
