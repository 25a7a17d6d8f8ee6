/** @import { Item } from "../lib/types.js" */
import { describeItemRules } from "../i18n/items.js";
import { formatMessage } from "../i18n/language.js";
import { isRequirementMet } from "../lib/cart-rules.js";
import { getPhase, getStockState, isSoldOut } from "../model/selectors.js";
import { state } from "../model/state.js";

/**
 * Returns the item's displayed stock state, and the text for it and for the item's rules.
 * @param {Item} item
 */
export function describeItem(item) {
  const stockState = ["scheduled", "closed"].includes(getPhase()) ? "available" : getStockState(item.id);
  return {
    stockState,
    stock: formatMessage(stockState === "joinable" && isSoldOut(item.id) ? "item_refunds" : `item_${stockState}`),
    rules: describeItemRules(item, isRequirementMet(item, [], state.orders)),
  };
}
