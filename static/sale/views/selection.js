// The form: the item tiles and quantity field of a one-item sale, and the coupon.
/** @import { Item, Sale } from "../lib/types.js" */
import { formatMoney } from "../i18n/format.js";
import { formatMessage } from "../i18n/language.js";
import { countRemainingUnits, createCartLine, findItem, getMaxQuantity } from "../lib/cart-rules.js";
import { createElement, getElement, setText, setVisible } from "../lib/dom.js";
import { getReachedLimit, isOpen } from "../lib/order-rules.js";
import { editCart, getCart, isCartSale, restoreCart } from "../model/cart.js";
import { state } from "../model/state.js";
import { describeItem } from "./item-note.js";

// The maximum length of an item name, such as a shoe size, that fits a narrow tile.
const MAX_SHORT_NAME_LENGTH = 6;

export const selectionForm = getElement("choice", HTMLFormElement);
const quantityField = getElement("quantity", HTMLInputElement);
const couponField = getElement("coupon", HTMLInputElement);

/** @type {Sale["items"]} */
let renderedItems = [];

const readQuantity = () => Math.max(1, Math.floor(quantityField.valueAsNumber) || 1);

/** Returns the selected item of a one-item sale. */
function getSelectedItem() {
  return isCartSale() ? undefined : findItem(state.sale, getCart()[0]?.item);
}

/**
 * Selects `item` at its current price.
 * @param {Item} item
 */
function selectItem(item) {
  editCart({ cart: [createCartLine(item, Math.max(readQuantity(), item.min_quantity ?? 1), state.sale)] });
}

/** Restores the selection from sessionStorage, and saves it on every input event. */
export function initSelectionForm() {
  restoreCart();
  const { cart, coupon, sale } = state;
  couponField.value = coupon;
  getElement("coupon-box", HTMLDetailsElement).open = Boolean(coupon);
  if (!cart.length && sale.items.length === 1) selectItem(sale.items[0]);
  couponField.addEventListener("input", () => editCart({ coupon: couponField.value.trim() }));
  quantityField.addEventListener("input", () => {
    editCart({ cart: getCart().map((line) => ({ ...line, quantity: readQuantity() })) });
  });
}

function createItemTiles() {
  const { items } = state.sale;
  const tiles = items.map((item) =>
    createElement(
      "label",
      {},
      createElement("input", {
        type: "radio",
        name: "item",
        value: item.id,
        checked: item === getSelectedItem(),
        oninput: () => selectItem(item),
      }),
      createElement("span", {}, item.name),
      createElement("small", { id: `note-${item.id}` }),
    ),
  );
  const list = getElement("items", HTMLElement);
  const hadFocus = list.contains(document.activeElement);
  list.replaceChildren(...tiles);
  list.classList.toggle(
    "wide",
    items.some(
      (item) => item.name.length > MAX_SHORT_NAME_LENGTH || item.price !== items[0].price || describeItem(item).rules,
    ),
  );
  if (hadFocus) list.querySelector(/** @type {"input"} */ ("input:checked"))?.focus();
  renderedItems = items;
}

function describeCoupon() {
  const { coupon, couponCheck: check } = state;
  if (!coupon) return "";
  if (!state.session) return formatMessage("coupon_signIn");
  if (typeof check === "string") return formatMessage(`coupon_${check}`);
  if (!check.valid) return formatMessage(check.coupon_error);
  const discount = check.amount_off ? formatMoney(check.amount_off) : `${check.percent_off}%`;
  return formatMessage("coupon_valid", { discount });
}

/** @param {boolean} hasUniformPrice */
function renderItemTiles(hasUniformPrice) {
  const { items } = state.sale;
  if (items !== renderedItems) createItemTiles();
  for (const item of items) {
    const { stockState, stock, rules } = describeItem(item);
    const summary = stock || (hasUniformPrice ? "" : formatMoney(item.price));
    setText(`note-${item.id}`, [summary, rules].filter(Boolean).join("\n"));
    getElement(`note-${item.id}`, HTMLElement).dataset.offer = stockState;
  }
}

function renderQuantityField() {
  const { orders, sale } = state;
  const item = getSelectedItem();
  const minQuantity = item?.min_quantity ?? 1;
  const allowedQuantity = item ? getMaxQuantity(item, orders, sale) : countRemainingUnits([], orders, sale);
  const maxQuantity = Math.max(minQuantity, allowedQuantity);
  Object.assign(quantityField, { min: minQuantity, max: maxQuantity });
  const isTyping = document.activeElement === quantityField;
  if (item && !isTyping) quantityField.value = String(getCart()[0].quantity);
  if (quantityField.valueAsNumber > maxQuantity) quantityField.value = String(maxQuantity);
  // A hidden control must not fail the form's validation.
  quantityField.disabled = isCartSale() || maxQuantity === 1;
  setVisible("quantity-box", !quantityField.disabled);
}

export function renderSelectionForm() {
  const { sale, orders } = state;
  const { items } = sale;
  setVisible("choice", !isOpen(state.order) && !getReachedLimit(orders, sale));
  const hasUniformPrice = items.every(({ price }) => price === items[0].price);
  setVisible("items", !isCartSale());
  if (!isCartSale()) renderItemTiles(hasUniformPrice);
  renderQuantityField();
  const selectedItem = getSelectedItem();
  // An add-on's price is not the price of a first order. `requires` has no cycles, so some item is not an add-on.
  const mainItems = items.filter(({ requires }) => !requires);
  const cheapestItem = mainItems.reduce((a, b) => (Number(b.price) < Number(a.price) ? b : a));
  const price = formatMoney((selectedItem ?? cheapestItem).price);
  setText("price", selectedItem || hasUniformPrice ? price : formatMessage("priceFrom", { price }));
  setText("choose", formatMessage(isCartSale() ? "chooseQuantities" : "choose"));
  setText("quantity-label", formatMessage("quantity"));
  setText("coupon-summary", formatMessage("couponPrompt"));
  setText("coupon-label", formatMessage("coupon"));
  const couponText = describeCoupon();
  const couponStatus = getElement("coupon-status", HTMLElement);
  const hasChanged = couponStatus.textContent !== couponText;
  setText("coupon-status", couponText);
  if (hasChanged && document.activeElement === couponField) couponStatus.scrollIntoView({ block: "nearest" });
}
