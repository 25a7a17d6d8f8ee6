// The sale's login_url. See docs/how-to/login.md.
import { createHmac } from "node:crypto";

import { getSignedInUser, signInResponse } from "./stubs.mjs";

const TOKEN_LIFETIME_SECONDS = 24 * 60 * 60;
const SALE_PAGE_PATH = /^\/s\/[\w.-]+$/;

export function handleLogin(request, query) {
  const pageURL = parseSalePageURL(query.get("return_to"));
  if (!pageURL) return { status: 400, body: "return_to must be the URL of a sale page." };
  const buyer = getSignedInUser(request);
  if (!buyer) return signInResponse;
  // Browsers do not send the fragment to servers, so the token stays out of access logs.
  pageURL.hash = `token=${signToken(buyer)}`;
  return { status: 303, headers: { Location: pageURL.href } };
}

// Returns null unless returnTo is a sale page on the edge. It compares parsed origins, because a string prefix
// would also match https://edge.example.other.test and https://edge.example@other.test.
function parseSalePageURL(returnTo) {
  const url = URL.parse(returnTo);
  const edgeOrigin = new URL(process.env.SECKILL_EDGE_URL).origin;
  return url?.origin === edgeOrigin && SALE_PAGE_PATH.test(url.pathname) ? url : null;
}

function signToken(buyer) {
  const encodeSegment = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
  const claims = { sub: buyer, aud: "seckill", exp: Math.floor(Date.now() / 1000) + TOKEN_LIFETIME_SECONDS };
  const message = `${encodeSegment({ alg: "HS256", typ: "JWT" })}.${encodeSegment(claims)}`;
  return `${message}.${createHmac("sha256", process.env.SECKILL_BUYER_SECRET).update(message).digest("base64url")}`;
}
