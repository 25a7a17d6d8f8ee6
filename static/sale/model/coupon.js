// Checks the coupon code while the buyer types it.
/** @import { ApiResponse, CouponCheck } from "../lib/types.js" */
import { createPoller } from "../lib/poller.js";
import { requestAsBuyer, salePath } from "./api.js";
import { state, updateState } from "./state.js";

// Checks are rate limited per buyer, so one is sent only after this long without a keystroke.
const DEBOUNCE_MS = 800;

let couponTimer = 0;
let scheduledCheckKey = "";

const checkCoupon = createPoller(async () => {
  const { coupon, session } = state;
  if (!coupon || !session || typeof state.couponCheck === "object") return Infinity;
  /** @type {ApiResponse<CouponCheck>} */
  const { body, status, retryAfterMs } = await requestAsBuyer(`${salePath}/coupons/check`, { coupon });
  if (state.coupon !== coupon || state.session !== session) return Infinity;
  updateState({ couponCheck: body ?? (status === 400 ? { valid: false, coupon_error: "coupon_unknown" } : "failed") });
  return body || status === 400 ? Infinity : retryAfterMs;
});

/** Schedules a check whenever the code or the buyer has changed. */
export function scheduleCouponCheck() {
  const key = `${state.session?.token} ${state.coupon}`;
  if (key === scheduledCheckKey) return;
  scheduledCheckKey = key;
  clearTimeout(couponTimer);
  couponTimer = setTimeout(checkCoupon, DEBOUNCE_MS);
  updateState({ couponCheck: "pending" });
}
