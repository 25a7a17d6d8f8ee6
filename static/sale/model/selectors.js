// Values derived from the state and the server time, which can change between status polls.
/** @import { Cart, StockState, Phase, PresaleAccess } from "../lib/types.js" */
import { refreshLines } from "../lib/cart-rules.js";
import { getPresaleAccess } from "../lib/presale-rules.js";
import { STOCK_STATES } from "../lib/purchase-rules.js";
import { getServerTime } from "./clock.js";
import { state } from "./state.js";

/** Returns the sale's timestamps in Unix milliseconds. An unset timestamp is NaN. */
export function getSchedule() {
  const { sale, status } = state;
  return {
    opensAtMs: status ? Date.parse(status.opens_at) : sale.opens_at_ms,
    closesAtMs: status ? Date.parse(status.closes_at) : sale.closes_at_ms,
    nextWaveAtMs: Date.parse(status?.next_wave_at ?? ""),
    drawAtMs: Date.parse(status?.line?.draw_at ?? ""),
  };
}

/**
 * Returns the buyer's access to the presales. None applies after the general opening, or until membership is known.
 * @returns {PresaleAccess}
 */
export function getPresale() {
  const { status, presaleIDs, hasLoadedOrders } = state;
  const session = getActiveSession();
  const isApplicable =
    status?.state === "scheduled" && getServerTime() < getSchedule().opensAtMs && (!session || hasLoadedOrders);
  return getPresaleAccess((isApplicable && status.presales) || [], session && presaleIDs, getServerTime());
}

/** Returns the time from which this buyer can order. */
export function getBuyerOpeningMs() {
  const { kind, opensAtMs } = getPresale();
  return kind === "scheduled" || kind === "open" ? opensAtMs : getSchedule().opensAtMs;
}

/**
 * Derives this buyer's phase from the server time, because the next status poll can be up to a second late.
 * @returns {Phase}
 */
export function getPhase() {
  if (!state.status && Number.isNaN(getServerTime())) return "loading";
  const reportedPhase = state.status?.state ?? "scheduled";
  if (getServerTime() >= getSchedule().closesAtMs) return "closed";
  return reportedPhase === "scheduled" && getServerTime() >= getBuyerOpeningMs() ? "open" : reportedPhase;
}

/** Returns whether the sale has a draw that has not run. */
export function isDrawPending() {
  return Boolean(state.status?.line?.draw_at && !state.status.line.drawn);
}

/** Returns whether a purchase request sent now becomes a draw entry. */
export function isEntryPeriod() {
  return isDrawPending() && !(getServerTime() >= getSchedule().drawAtMs);
}

/**
 * @param {string} itemID
 * @returns {StockState}
 */
export function getStockState(itemID) {
  const item = state.statusItemsByID.get(itemID);
  if (!item || item.availability === "available") return "available";
  if (item.joinable) return "joinable";
  const { nextWaveAtMs } = getSchedule();
  if (item.availability === "sold_out" || Number.isNaN(nextWaveAtMs)) return item.availability;
  // A wave takes effect at next_wave_at, without waiting for a poll. Before then, all_held does not imply a hold.
  return getServerTime() >= nextWaveAtMs ? "available" : "unreleased";
}

/**
 * Returns whether every unit of the item is paid. With waiting_list_after_sell_out it can still be joinable.
 * @param {string} itemID
 */
export function isSoldOut(itemID) {
  return state.statusItemsByID.get(itemID)?.availability === "sold_out";
}

/** Returns the most available stock state among all items. */
export function getBestStockState() {
  const stockStates = new Set(state.sale.items.map(({ id }) => getStockState(id)));
  return STOCK_STATES.find((candidate) => stockStates.has(candidate)) ?? "sold_out";
}

/**
 * Returns the least available stock state among the cart's items, or `getBestStockState()` if it has none on sale.
 * @param {Cart} cart
 */
export function getCartStockState(cart) {
  const stockStates = refreshLines(cart, state.sale).map(({ item }) => getStockState(item));
  return STOCK_STATES.filter((candidate) => stockStates.includes(candidate)).at(-1) ?? getBestStockState();
}

/** Returns the session unless its token has expired. */
export function getActiveSession() {
  return state.session && getServerTime() >= state.session.expiresAtMs ? null : state.session;
}

export function isAccessDenied() {
  return state.access === "blocked" || state.access === "not_invited";
}
