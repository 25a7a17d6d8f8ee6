import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import {
  abortReads,
  clearRetryKeys,
  encodePath,
  getJSON,
  getOptionalJSON,
  getVersioned,
  requestJSON,
  sendWrite,
} from "../../console/lib/api.js";
import { describeImportResult, uploadFile } from "../../console/lib/list-upload.js";
import { getSession, setSession } from "../../console/lib/session.js";
import { createResponse, createStorage, getIdempotencyKeys, mockFetch, throwNetworkError } from "../helpers.js";

const okResponse = createResponse(200, {});
const unchangedResponse = createResponse(200, {}, { "Seckill-Changed": "false" });

const addStock = (unitCount) => sendWrite("POST", "/sales/drop/items/eu42/stock", { body: { add: unitCount } });

beforeEach(() => {
  Object.assign(globalThis, { sessionStorage: createStorage(), dispatchEvent() {} });
  setSession({ token: "secret", operator: "Zoë" });
  clearRetryKeys();
});

test("encodePath encodes only the interpolated values", () => {
  assert.equal(encodePath`/sales/${"a/b?"}/coupons?limit=${5}`, "/sales/a%2Fb%3F/coupons?limit=5");
});

test("a POST reuses its Idempotency-Key until its outcome is known", async (t) => {
  const requests = mockFetch(t, throwNetworkError, createResponse(503, {}), okResponse);
  await assert.rejects(addStock(5), { status: 0 });
  await assert.rejects(addStock(5), { status: 503 });
  await addStock(5);
  await addStock(5);
  const [firstKey, ...laterKeys] = getIdempotencyKeys(requests);
  assert.deepEqual(
    laterKeys.map((key) => key === firstKey),
    [true, true, false],
  );
});

test("a different body and clearRetryKeys each produce a new Idempotency-Key", async (t) => {
  const requests = mockFetch(t, throwNetworkError);
  await assert.rejects(addStock(5));
  await assert.rejects(addStock(6));
  clearRetryKeys();
  await assert.rejects(addStock(5));
  assert.equal(new Set(getIdempotencyKeys(requests)).size, 3);
});

test("Seckill-Changed: false is ignored only for a retry", async (t) => {
  mockFetch(t, throwNetworkError, unchangedResponse);
  await assert.rejects(addStock(5));
  assert.equal(await sendWrite("POST", "/sales/drop/pause"), false);
  assert.equal(await addStock(5), true);
});

test("a retried import is reported as applied, although its response is a dry run", async (t) => {
  const dryRunResponse = createResponse(200, { added: 0, updated: 0, removed: 0, unchanged: 2 });
  mockFetch(t, throwNetworkError, dryRunResponse);
  const file = new File(["alice\nbob\n"], "buyers.csv");
  const importFile = () => uploadFile("/lists/block/buyer", file, { action: "add" }).then(describeImportResult);
  await assert.rejects(importFile());
  assert.deepEqual(await importFile(), { isChanged: true, message: "The file is imported." });
  assert.equal((await importFile()).isChanged, false);
});

test("an ApiError has the response's detail and field errors", async (t) => {
  const errors = [{ field: "add", message: "must be positive" }];
  mockFetch(t, createResponse(400, { detail: "invalid", errors }), () => new Response("<html>", { status: 502 }));
  await assert.rejects(addStock(0), { status: 400, message: "invalid", errors });
  await assert.rejects(addStock(1), { status: 502, message: /502/, errors: [] });
});

test("a 401 ends the session, unless the request had its own token", async (t) => {
  mockFetch(t, createResponse(401, {}));
  await assert.rejects(requestJSON("GET", "/sales", { token: "other" }));
  assert.equal(getSession().token, "secret");
  await assert.rejects(getJSON("/sales"));
  assert.deepEqual(getSession(), { token: "", operator: "Zoë" });
});

test("getOptionalJSON returns null only for status 404", async (t) => {
  mockFetch(t, createResponse(404, {}), createResponse(503, {}));
  assert.equal(await getOptionalJSON("/orders/a"), null);
  await assert.rejects(getOptionalJSON("/orders/a"), { status: 503 });
});

test("getVersioned removes the weak prefix from an ETag", async (t) => {
  mockFetch(t, createResponse(200, { id: "drop" }, { ETag: 'W/"7"' }));
  assert.deepEqual(await getVersioned("/sales/drop"), { value: { id: "drop" }, etag: '"7"' });
});

test("abortReads aborts GET requests, but not writes", async (t) => {
  const requests = mockFetch(t, okResponse);
  const completion = Promise.all([getJSON("/sales"), addStock(1)]);
  abortReads();
  assert.deepEqual(
    requests.map(({ signal }) => signal.aborted),
    [true, false],
  );
  await completion;
});
