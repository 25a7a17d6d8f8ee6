// The sale's checkout_url. See docs/how-to/checkout.md.
import { setTimeout as sleep } from "node:timers/promises";

import { getSignedInUser, paymentProvider, signInResponse } from "./stubs.mjs";

const REQUEST_TIMEOUT_MS = 5000;
const RETRY_DELAY_MS = 500;
const MAX_ATTEMPTS = 4;

export async function showCheckout(request, query) {
  const { order, errorResponse } = await loadBuyerOrder(request, query);
  if (errorResponse) return errorResponse;
  if (order.state !== "held") return { status: 200, body: `This order is ${order.state}.` };
  // Item ids, amounts and the currency contain no markup characters. Escape any other field that you add.
  const rows = order.line_items.map(({ item, quantity, total }) => `<li>${quantity} × ${item}: ${total}</li>`);
  const form = `<form method="post"><button>Pay ${order.total} ${order.currency}</button></form>`;
  const body = `<ul>${rows.join("")}</ul>${form}`;
  return { status: 200, headers: { "Content-Type": "text/html; charset=utf-8" }, body };
}

export async function handlePayment(request, query) {
  if ((request.headers["sec-fetch-site"] ?? "same-origin") !== "same-origin") {
    return { status: 403, body: "Cross-site payment requests are not allowed." };
  }
  const { order, errorResponse } = await loadBuyerOrder(request, query);
  if (errorResponse) return errorResponse;
  if (order.test) return { status: 409, body: "Test orders are not charged." };

  // Reusing the order's authorization makes a double click, or a retry after an unknown outcome, charge once.
  let reference = await paymentProvider.findAuthorization(order.id);
  if (!reference && order.state !== "held") return { status: 409, body: `This order is ${order.state}.` };
  reference ??= await paymentProvider.authorizePayment(order.id, order.total, order.currency);

  const payment = await callAdminAPI("POST", `/v1/orders/${order.id}/pay`, { reference });
  if (payment.status === 409) {
    await paymentProvider.voidAuthorization(reference);
    return { status: 409, body: "This order can no longer be paid. You were not charged." };
  }
  if (payment.status !== 200) throw new Error(`pay returned ${payment.status}: ${payment.body.detail}`);
  if (payment.body.state === "cancelled") return { status: 409, body: "This order was refunded." };

  const isCaptured = await paymentProvider.capturePayment(reference);
  if (!isCaptured) {
    await callAdminAPI("POST", `/v1/orders/${order.id}/cancel`, { refund: true });
    return { status: 402, body: "The payment was declined." };
  }
  return { status: 200, body: "Thank you. Your order is paid." };
}

// Reads the order from Seckill, because the browser's request cannot be trusted for the buyer or the amount.
async function loadBuyerOrder(request, query) {
  const buyer = getSignedInUser(request);
  if (!buyer) return { errorResponse: signInResponse };
  const notFound = { errorResponse: { status: 404, body: "Order not found." } };
  const orderID = query.get("order") ?? "";
  if (!/^[0-9a-f]{32}$/.test(orderID)) return notFound;
  const { status, body } = await callAdminAPI("GET", `/v1/orders/${orderID}`);
  if (status === 404) return notFound;
  if (status !== 200) throw new Error(`GET of order ${orderID} returned ${status}: ${body.detail}`);
  return body.buyer === buyer ? { order: body } : notFound;
}

// Retries after a 5xx status or a network error, and throws after MAX_ATTEMPTS. Every call above is idempotent.
async function callAdminAPI(method, path, body) {
  for (let attempt = 1; ; attempt++) {
    try {
      const response = await fetch(process.env.SECKILL_ADMIN_URL + path, {
        method,
        headers: { Authorization: `Bearer ${process.env.SECKILL_ADMIN_TOKEN}`, "Content-Type": "application/json" },
        body: JSON.stringify(body),
        signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
      });
      const text = await response.text();
      if (response.status >= 500) throw new Error(`${method} ${path} returned ${response.status}: ${text}`);
      return { status: response.status, body: JSON.parse(text) };
    } catch (error) {
      if (attempt === MAX_ATTEMPTS) throw error;
      await sleep(RETRY_DELAY_MS);
    }
  }
}
