import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { addJitter, createPoller } from "../../sale/lib/poller.js";
import { advanceTimers, mockTimers } from "../helpers.js";

beforeEach((t) => {
  mockTimers(t);
  t.mock.method(Math, "random", () => 0.5);
});

test("jitter adds between 0% and 20% to the delay", () => {
  for (const [randomValue, expected] of [
    [0, 1000],
    [1, 1200],
  ]) {
    Math.random.mock.mockImplementation(() => randomValue);
    assert.equal(addJitter(1000), expected);
  }
});

test("the next run starts after the returned delay plus jitter", async (t) => {
  const task = t.mock.fn(async () => 1000);
  await createPoller(task)();
  await advanceTimers(t, 1099);
  assert.equal(task.mock.callCount(), 1);
  await advanceTimers(t, 2);
  assert.equal(task.mock.callCount(), 2);
});

test("calls during a run do not overlap it, and cause exactly one further run", async (t) => {
  const { promise, resolve } = Promise.withResolvers();
  const task = t.mock.fn(() => promise);
  const runTask = createPoller(task);
  for (let count = 0; count < 3; count++) void runTask();
  await advanceTimers(t, 60_000);
  assert.equal(task.mock.callCount(), 1);
  resolve(Infinity);
  await advanceTimers(t, 1);
  await advanceTimers(t, 60_000);
  assert.equal(task.mock.callCount(), 2);
});

test("polling continues after an exception and after an invalid interval", async (t) => {
  globalThis.reportError = t.mock.fn();
  const iterations = [() => Promise.reject(new Error("injected")), async () => NaN, async () => Infinity];
  await createPoller(() => iterations.shift()())();
  for (let count = 0; count < 3; count++) await advanceTimers(t, 3000);
  assert.equal(iterations.length, 0);
  assert.equal(globalThis.reportError.mock.callCount(), 1);
});
