/** @import { Session } from "../lib/types.js" */
import { readStorage, writeStorage } from "../lib/storage.js";
import { state, updateState } from "./state.js";

/** Signs in with the token in the URL fragment, else with the token in sessionStorage. */
export function readSession() {
  const fragmentToken = new URLSearchParams(location.hash.slice(1)).get("token");
  if (fragmentToken !== null) {
    // Remove the token from the URL, so that sharing the link does not disclose it.
    history.replaceState(null, "", location.pathname + location.search);
    writeStorage("token", fragmentToken);
  }
  const token = fragmentToken ?? readStorage("token");
  if (token === (state.session?.token ?? "")) return;
  const session = parseToken(token);
  if (session) setSession(session, "");
  else signOut(token && "unauthenticated");
}

/** @param {Session | null} session */
export function getPurchaseStorageKey(session) {
  return `purchase.${state.sale.id}.${session?.buyer}`;
}

/**
 * Replaces the session, and resets all buyer-specific state.
 * @param {Session | null} session
 * @param {string} errorCode
 */
function setSession(session, errorCode) {
  const storedPurchase = session && JSON.parse(readStorage(getPurchaseStorageKey(session)) || "null");
  // A purchase that an earlier release stored has its only line item in `body`, and no `alternatives`.
  const purchase = storedPurchase && {
    alternatives: [[{ ...storedPurchase.selection, ...storedPurchase.body }]],
    ...storedPurchase,
  };
  const emptyOrderState = { orders: [], order: null, hasLoadedOrders: false, isOrderStale: false };
  updateState({ session, errorCode, purchase, access: "unknown", presaleIDs: [], stepError: null, ...emptyOrderState });
}

/**
 * Decodes the JWT claims for display, without verification; the edge verifies the signature.
 * @param {string} token
 */
function parseToken(token) {
  const payload = /^[\w-]+\.([\w-]+)\.[\w-]+$/.exec(token)?.[1] ?? "";
  try {
    const bytes = Uint8Array.from(atob(payload.replace(/-/g, "+").replace(/_/g, "/")), (character) =>
      character.charCodeAt(0),
    );
    const claims = JSON.parse(new TextDecoder().decode(bytes));
    return {
      token,
      buyer: String(claims.sub),
      expiresAtMs: claims.exp * 1000,
      logoutURL: String(claims.logout_url ?? ""),
    };
  } catch {
    return null;
  }
}

/** @param {string} errorCode The error to display, or "". */
export function signOut(errorCode) {
  writeStorage("token", "");
  setSession(null, errorCode);
}

/** Signs out, and then visits the token's `logout_url`, which ends the shop's own session. */
export function signOutEverywhere() {
  const logoutURL = state.session?.logoutURL;
  signOut("");
  if (!logoutURL || !state.sale.login_url) return;
  // The token is unverified, so `logout_url` is followed only if it has the same origin as `login_url`.
  const loginURL = new URL(state.sale.login_url, location.href);
  const target = new URL(logoutURL, loginURL);
  if (target.origin === loginURL.origin) location.assign(addReturnURL(target));
}

/** @param {URL} url */
function addReturnURL(url) {
  url.searchParams.set("return_to", location.origin + location.pathname + location.search);
  return url.href;
}

/** Returns `login_url` with a return_to parameter for this page, or "" if the sale has no `login_url`. */
export function getLoginURL() {
  return state.sale.login_url && addReturnURL(new URL(state.sale.login_url, location.href));
}
