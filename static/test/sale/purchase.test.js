import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import {
  advanceTimers,
  createResponse,
  getIdempotencyKeys,
  installSalePageGlobals,
  mockFetch,
  mockTimers,
  throwNetworkError,
} from "../helpers.js";

installSalePageGlobals();
const { submitPurchase } = await import("../../sale/model/actions.js");
const { readSession, signOut } = await import("../../sale/model/session.js");
const { state, updateState } = await import("../../sale/model/state.js");

const LINE = { item: "eu42", quantity: 1 };
const heldResponse = createResponse(201, { id: "a", state: "held", line_items: [LINE] });

function signIn(buyer) {
  const claims = Buffer.from(JSON.stringify({ sub: buyer, exp: 2_000_000_000 })).toString("base64url");
  location.hash = `token=header.${claims}.signature`;
  readSession();
}

/** Submits a purchase with mocked responses, and returns its POST requests. */
async function runPurchase(t, responses, cart = [LINE]) {
  const requests = mockFetch(t, ...responses);
  const completion = submitPurchase([cart]);
  for (let elapsedMs = 0; state.isBusy; elapsedMs += 500) {
    assert.ok(elapsedMs < 60_000, "state.isBusy is still true after 60 s of mocked time");
    await advanceTimers(t, 500);
  }
  await completion;
  return requests.filter(({ method }) => method === "POST");
}

beforeEach((t) => {
  mockTimers(t);
  installSalePageGlobals();
  signOut("");
  signIn("zoë");
});

test("signing in decodes the token and removes it from the URL", () => {
  assert.deepEqual([state.session.buyer, state.session.expiresAtMs], ["zoë", 2_000_000_000_000]);
  assert.equal(location.href, "https://shop.example/s/drop");
});

test("a malformed token signs the buyer out", () => {
  location.hash = "token=malformed";
  readSession();
  assert.deepEqual([state.session, state.errorCode], [null, "unauthenticated"]);
});

test("retries after a network error and a 503 use the same Idempotency-Key", async (t) => {
  const requests = await runPurchase(t, [throwNetworkError, createResponse(503, { code: "overloaded" }), heldResponse]);
  assert.deepEqual(getIdempotencyKeys(requests), Array(3).fill(state.purchase.key));
  assert.deepEqual([state.order.state, state.errorCode], ["held", ""]);
});

test("a retry waits for Retry-After", async (t) => {
  const requests = mockFetch(t, createResponse(503, {}, { "Retry-After": "10" }), heldResponse);
  const completion = submitPurchase([[LINE]]);
  await advanceTimers(t, 9999);
  assert.equal(requests.length, 1);
  await advanceTimers(t, 2001);
  assert.equal(await completion, true);
});

test("retries stop after 6 attempts, and the Idempotency-Key is restored from sessionStorage", async (t) => {
  const failedRequests = await runPurchase(t, [throwNetworkError]);
  assert.deepEqual([failedRequests.length, state.errorCode], [6, "unknown"]);
  updateState({ session: null, purchase: null });
  readSession();
  const requests = await runPurchase(t, [heldResponse]);
  assert.deepEqual(getIdempotencyKeys(requests), getIdempotencyKeys(failedRequests.slice(0, 1)));
});

test("a different body gets a new Idempotency-Key", async (t) => {
  const [firstKey] = getIdempotencyKeys(await runPurchase(t, [throwNetworkError]));
  const [secondKey] = getIdempotencyKeys(await runPurchase(t, [heldResponse], [{ ...LINE, quantity: 2 }]));
  assert.notEqual(secondKey, firstKey);
});

test("a rejected purchase is not retried, and its Idempotency-Key is discarded", async (t) => {
  const requests = await runPurchase(t, [createResponse(409, { code: "sold_out" })]);
  assert.deepEqual([requests.length, state.errorCode, state.purchase], [1, "sold_out", null]);
});

test("a rejection's item is kept only as long as its error code", async (t) => {
  await runPurchase(t, [createResponse(409, { code: "sold_out", item: "eu43" })], [LINE, { ...LINE, item: "eu43" }]);
  updateState({});
  assert.deepEqual([state.errorCode, state.errorItem], ["sold_out", "eu43"]);
  updateState({ errorCode: "lost" });
  assert.equal(state.errorItem, "");
});

test("a purchase stored without alternatives keeps its Idempotency-Key", async (t) => {
  const purchase = { key: "stored", body: LINE, selection: { id: "eu42", price: "1.00" }, priorOrderIDs: [] };
  sessionStorage.setItem("seckill.purchase.drop.bob", JSON.stringify(purchase));
  signIn("bob");
  assert.equal(state.purchase.alternatives[0][0].price, "1.00");
  assert.deepEqual(getIdempotencyKeys(await runPurchase(t, [heldResponse])), ["stored"]);
});

test("a 429 after an unknown outcome is reported as unknown, not as a rejection", async (t) => {
  await runPurchase(t, [throwNetworkError, createResponse(429, { code: "rate_limited" })]);
  assert.equal(state.errorCode, "unknown");
  assert.notEqual(state.purchase, null);
});

test("a purchase is not retried with another buyer's token", async (t) => {
  const requests = mockFetch(t, throwNetworkError, heldResponse);
  const completion = submitPurchase([[LINE]]);
  signIn("bob");
  await advanceTimers(t, 3000);
  await completion;
  assert.deepEqual([requests.length, state.order], [1, null]);
});

test("a 401 response ends the session", async (t) => {
  await runPurchase(t, [createResponse(401, { code: "unauthenticated" })]);
  assert.deepEqual([state.session, sessionStorage.getItem("seckill.token")], [null, ""]);
});
