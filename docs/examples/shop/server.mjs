// An example shop for Node.js 26. It reads SECKILL_EDGE_URL, SECKILL_BUYER_SECRET, SECKILL_ADMIN_URL and
// SECKILL_ADMIN_TOKEN, and optionally SECKILL_WEBHOOK_SECRET and PORT.
import { createServer } from "node:http";

import { handlePayment, showCheckout } from "./checkout.mjs";
import { handleLogin } from "./login.mjs";
import { handleWebhook } from "./webhook.mjs";

for (const name of ["SECKILL_EDGE_URL", "SECKILL_BUYER_SECRET", "SECKILL_ADMIN_URL", "SECKILL_ADMIN_TOKEN"]) {
  if (!process.env[name]) throw new Error(`${name} is not set`);
}

// A handler takes the request and its query parameters, and returns { status, headers, body }.
const handlersByRoute = new Map([
  ["GET /login", handleLogin],
  ["GET /checkout", showCheckout],
  ["POST /checkout", handlePayment],
]);
if (process.env.SECKILL_WEBHOOK_SECRET) handlersByRoute.set("POST /webhook", handleWebhook);

async function routeRequest(request) {
  try {
    const url = new URL(request.url, "http://localhost");
    const handler = handlersByRoute.get(`${request.method} ${url.pathname}`);
    return handler ? await handler(request, url.searchParams) : { status: 404, body: "Not found." };
  } catch (error) {
    console.error(error);
    return { status: 503, body: "The request failed. Reload to retry; you will not be charged twice." };
  }
}

const server = createServer(async (request, response) => {
  const { status, headers, body } = await routeRequest(request);
  response.writeHead(status, { "Content-Type": "text/plain; charset=utf-8", "Cache-Control": "no-store", ...headers });
  response.end(body);
});
// Loopback only, because stubs.mjs accepts any password.
server.listen(process.env.PORT ?? 3000, "127.0.0.1", () => console.log(`listening on port ${server.address().port}`));
