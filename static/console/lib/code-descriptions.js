// Display texts for the API's outcome and reason codes.

/** @type {Record<string, string>} */
const CODE_DESCRIPTIONS = {
  all_held: "All units were held",
  sold_out: "Sold out",
  insufficient_stock: "Fewer units left than asked for",
  limit_reached: "The buyer had reached a limit",
  requirement_not_met: "An add-on without its required item",
  conflict: "The buyer had another open order",
  not_open: "Before the opening",
  paused: "The sale was paused",
  closed: "The sale had closed",
  blocked: "On the block list",
  not_invited: "Not invited",
  captcha_required: "No solved challenge",
  unauthenticated: "Not signed in",
  invalid_request: "Not a valid request",
  not_found: "No such item",
  rate_limited: "Too many requests",
  overloaded: "Shed under load",
  unavailable: "A server was away",
  too_late: "Undecided for too long",
  line_full: "The waiting list was full",
  coupon_unknown: "Unknown coupon",
  coupon_used_up: "The coupon was used up",
  by_buyer: "Cancelled by the buyer",
  by_shop: "Cancelled by the shop",
  refunded: "Refunded",
};

/** @param {string} code */
export function describeCode(code) {
  return CODE_DESCRIPTIONS[code] ?? capitalize(code.replaceAll("_", " "));
}

/** @param {string} text */
export function capitalize(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
