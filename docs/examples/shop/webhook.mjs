// The receiver at SECKILL_WEBHOOK_URL. See docs/how-to/webhooks.md.
import { createHmac, timingSafeEqual } from "node:crypto";

import { saveOrderIfNewer } from "./stubs.mjs";

const MAX_BODY_BYTES = 64 * 1024;
const MAX_CLOCK_SKEW_SECONDS = 5 * 60;

export async function handleWebhook(request) {
  const chunks = [];
  let byteCount = 0;
  for await (const chunk of request) {
    byteCount += chunk.length;
    if (byteCount <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  if (byteCount > MAX_BODY_BYTES) return { status: 413, body: `The body exceeds ${MAX_BODY_BYTES} bytes.` };
  // The signature covers the raw bytes, so verify them before parsing.
  const body = Buffer.concat(chunks);
  if (!hasValidSignature(request.headers, body)) return { status: 401, body: "Invalid webhook signature." };
  const event = JSON.parse(body);
  if (!event.test && event.type.startsWith("order.")) await saveOrderIfNewer(event.data);
  return { status: 204 };
}

function hasValidSignature(headers, body) {
  const { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": signatures = "" } = headers;
  // The timestamp check limits replays. It also fails for a missing header, which gives NaN.
  const isRecent = Math.abs(Date.now() / 1000 - Number(timestamp)) <= MAX_CLOCK_SKEW_SECONDS;
  const key = Buffer.from(process.env.SECKILL_WEBHOOK_SECRET.replace(/^whsec_/, ""), "base64");
  const digest = createHmac("sha256", key).update(`${id}.${timestamp}.`).update(body).digest("base64");
  const expected = Buffer.from(`v1,${digest}`);
  // The header has two signatures while the secret is being rotated.
  const candidates = signatures.split(" ").map((signature) => Buffer.from(signature));
  const isMatch = (actual) => actual.length === expected.length && timingSafeEqual(actual, expected);
  return isRecent && candidates.some(isMatch);
}
