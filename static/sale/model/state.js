/** @import { Sale, State } from "../lib/types.js" */

/**
 * @param {Document} pageDocument
 * @returns {Sale}
 */
export function parseEmbeddedSale(pageDocument) {
  return JSON.parse(pageDocument.getElementById("sale")?.textContent ?? "");
}

/** @type {Readonly<State>} */
export const state = {
  sale: parseEmbeddedSale(document),
  status: null,
  statusItemsByID: new Map(),
  statusError: "",
  session: null,
  access: "unknown",
  presaleIDs: [],
  cart: [],
  choices: [],
  stepError: null,
  coupon: "",
  couponCheck: "pending",
  purchase: null,
  orders: [],
  hasLoadedOrders: false,
  order: null,
  isOrderStale: false,
  isBusy: false,
  errorCode: "",
  errorItem: "",
  errorAt: 0,
  retryAt: 0,
  captcha: { pass: null, challenge: null, audioURL: "", isBusy: false, message: "" },
  hasCartViews: false,
  language: "en",
};

/** @type {(() => void)[]} */
const observers = [];

/** @param {() => void} observer Called after every update. */
export function addObserver(observer) {
  observers.push(observer);
}

/** @param {Partial<State>} changes */
export function updateState(changes) {
  // `errorItem` belongs to one error, so a different `errorCode` resets it.
  const isNewError = (changes.errorCode ?? state.errorCode) !== state.errorCode;
  Object.assign(state, isNewError && { errorItem: "" }, changes);
  for (const observer of observers) {
    // An exception in one view must not stop the other views, or the caller's timer.
    try {
      observer();
    } catch (error) {
      reportError(error);
    }
  }
}
