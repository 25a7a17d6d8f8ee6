// Checks whether the buyer may order, and obtains a pass if the sale requires a captcha.
/** @import { ApiResponse, Captcha } from "../lib/types.js" */
import { createPoller } from "../lib/poller.js";
import { readStorage, writeStorage } from "../lib/storage.js";
import { fetchEdge, isOutcomeUnknown, requestAsBuyer, salePath } from "./api.js";
import { getPhase } from "./selectors.js";
import { signOut } from "./session.js";
import { state, updateState } from "./state.js";

/** @type {Captcha} */
const INITIAL_CAPTCHA_STATE = { pass: null, challenge: null, audioURL: "", isBusy: false, message: "" };

// The interval between access checks for a blocked or uninvited buyer.
const ACCESS_RETRY_MS = 15_000;
// A 429 with a longer Retry-After comes from the challenge limit, not from the request rate limit.
const CHALLENGE_LIMIT_MIN_MS = 10_000;

let accessCheckKey = "";
/** @type {Captcha["message"]} The reason for replacing the current challenge, or "". */
let renewalReason = "";

const getPassStorageKey = () => `pass.${state.sale.id}.${state.session?.buyer}`;

/** @param {Partial<Captcha>} changes */
function updateCaptcha(changes) {
  if ("challenge" in changes) {
    URL.revokeObjectURL(state.captcha.audioURL);
    changes.audioURL = "";
  }
  updateState({ captcha: { ...state.captcha, ...changes } });
}

/** Returns whether the signed-in buyer must solve a captcha before ordering. */
export function needsPass() {
  return state.sale.captcha && state.session !== null && state.captcha.pass === null && getPhase() !== "closed";
}

/** Repeats the access check after a sign-in, a change of `captcha` or `invite_only`, or a reopening of the sale. */
export function syncCaptchaState() {
  const { session, sale } = state;
  const key = [session?.token, sale.captcha, sale.invite_only, getPhase() === "closed"].join();
  if (key === accessCheckKey) return;
  accessCheckKey = key;
  renewalReason = "";
  updateCaptcha({ ...INITIAL_CAPTCHA_STATE, pass: (session && readStorage(getPassStorageKey())) || null });
  void checkAccess();
}

/** Called after a captcha_required response: the pass is invalid, or the buyer is no longer exempt. */
export function discardPass() {
  writeStorage(getPassStorageKey(), "");
  updateCaptcha(INITIAL_CAPTCHA_STATE);
  void checkAccess();
}

/** @param {Captcha["message"]} reason */
export async function renewChallenge(reason) {
  if (!needsPass() || state.captcha.isBusy) return;
  renewalReason = reason;
  // After a manual renewal, the current challenge stays valid if the request fails.
  if (reason !== "captcha_renewed") updateCaptcha({ challenge: null });
  await checkAccess();
}

/** The captcha endpoint checks the access lists first, and uses only the edge's cache unless a challenge is needed. */
export const checkAccess = createPoller(async () => {
  const [key, message] = [accessCheckKey, renewalReason];
  if (!state.session || getPhase() === "closed") return Infinity;
  updateCaptcha({ isBusy: true });
  /** @type {ApiResponse<{required: boolean, id: string, image: string, digits: number}>} */
  const { body, status, code, retryAfterMs } = await requestAsBuyer(`${salePath}/captcha?reuse=${!message}`, {});
  if (key !== accessCheckKey) return Infinity;
  updateCaptcha({ isBusy: false });
  if (body) {
    renewalReason = "";
    updateState({ access: "granted" });
    const pass = state.captcha.pass ?? "";
    updateCaptcha(body.required ? { pass: null, challenge: body, message } : { pass, message: "" });
  } else if (status === 401) {
    signOut("unauthenticated");
  } else if (code === "blocked" || code === "not_invited") {
    updateState({ access: code, errorCode: state.errorCode === code ? "" : state.errorCode });
    return ACCESS_RETRY_MS;
  } else {
    const isRateLimited = status === 429 && retryAfterMs > CHALLENGE_LIMIT_MIN_MS;
    if (needsPass()) updateCaptcha({ message: isRateLimited ? "captcha_limited" : "captcha_waiting" });
    return retryAfterMs;
  }
  return Infinity;
});

/** @param {string} inputText */
export async function submitChallengeAnswer(inputText) {
  const { session, captcha } = state;
  if (!captcha.challenge || captcha.isBusy) return;
  updateCaptcha({ isBusy: true, message: "" });
  /** @type {ApiResponse<{pass: string}>} */
  const response = await requestAsBuyer(`${salePath}/captcha/${captcha.challenge.id}/answer`, { answer: inputText });
  if (state.session !== session) return;
  if (response.status === 401) return signOut("unauthenticated");
  if (response.body) {
    writeStorage(getPassStorageKey(), response.body.pass);
    renewalReason = "";
    updateState({ errorCode: "" });
    return updateCaptcha({ ...INITIAL_CAPTCHA_STATE, pass: response.body.pass, message: "captcha_passed" });
  }
  if (isOutcomeUnknown(response) || response.status === 429) {
    return updateCaptcha({ isBusy: false, message: "captcha_again" });
  }
  updateCaptcha({ isBusy: false });
  await renewChallenge(response.status === 404 ? "captcha_expired" : "captcha_wrong");
}

/** Fetches the challenge's audio version in `state.language`. */
export async function fetchChallengeAudio() {
  const { session, captcha, language } = state;
  if (!captcha.challenge) return;
  const response = await fetchEdge(`${salePath}/captcha/${captcha.challenge.id}/audio?lang=${language.slice(0, 2)}`, {
    headers: { Authorization: `Bearer ${session?.token}` },
  }).catch(() => null);
  const audioBlob = response?.ok ? await response.blob().catch(() => null) : null;
  if (state.captcha.challenge !== captcha.challenge) return;
  if (response?.status === 404) return renewChallenge("captcha_expired");
  URL.revokeObjectURL(state.captcha.audioURL);
  updateCaptcha(
    audioBlob ? { audioURL: URL.createObjectURL(audioBlob), message: "" } : { audioURL: "", message: "captcha_again" },
  );
}
