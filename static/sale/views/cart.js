// The item list of a sale that allows several line items: one quantity stepper for each item.
/** @import { Item, Sale } from "../lib/types.js" */
import { formatMoney } from "../i18n/format.js";
import { formatMessage } from "../i18n/language.js";
import { checkLimits, countUnits, setQuantity, stepQuantity } from "../lib/cart-rules.js";
import { createElement, getElement, setContent, setVisible } from "../lib/dom.js";
import { editCart, isCartSale } from "../model/cart.js";
import { state, updateState } from "../model/state.js";
import { describeItem } from "./item-note.js";

/** @type {Sale["items"]} */
let renderedItems = [];
/** @type {(() => void)[]} */
let rowRenderers = [];

/** @param {Item} item */
const getQuantity = (item) => countUnits(state.cart, (id) => id === item.id);

/**
 * Returns the code of the error that prevents a larger quantity of `item`, or "".
 * @param {Item} item
 */
function checkIncrement(item) {
  const { cart, orders, sale } = state;
  const line = { item: item.id, quantity: stepQuantity(item, getQuantity(item), 1) };
  return checkLimits(line, [...cart.filter((other) => other.item !== item.id), line], orders, sale);
}

/**
 * @param {Item} item
 * @param {number} quantity
 */
function changeQuantity(item, quantity) {
  editCart({ cart: setQuantity(state.cart, item, quantity, state.sale) });
}

/**
 * @param {Item} item
 * @param {number} step
 */
function applyStep(item, step) {
  const errorCode = step > 0 && checkIncrement(item);
  if (!errorCode) changeQuantity(item, stepQuantity(item, getQuantity(item), step));
  else updateState({ stepError: { code: errorCode, item: item.id } });
}

/**
 * Returns the row's element, and the function that updates it.
 * @param {Item} item
 */
function createRow(item) {
  const { id, name } = item;
  const [price, rules] = [createElement("small"), createElement("small", { id: `rules-${id}` })];
  const stock = createElement("small", { id: `stock-${id}` });
  const field = createElement("input", { id: `quantity-${id}`, type: "number", inputMode: "numeric", min: "0" });
  field.setAttribute("aria-describedby", `${stock.id} ${rules.id}`);
  field.addEventListener("input", () => changeQuantity(item, Math.max(0, Math.floor(field.valueAsNumber) || 0)));
  const [decrement, increment] = [-1, 1].map((step) =>
    createElement(
      "button",
      { id: `${step > 0 ? "add" : "remove"}-${id}`, type: "button", onclick: () => applyStep(item, step) },
      step > 0 ? "+" : "−",
    ),
  );
  const element = createElement(
    "li",
    {},
    createElement("div", {}, createElement("label", { htmlFor: field.id }, name), price, stock),
    createElement("div", { className: "stepper" }, decrement, field, increment),
    rules,
  );
  function renderRow() {
    const [quantity, note] = [getQuantity(item), describeItem(item)];
    setContent(price, formatMoney(item.price));
    setContent(stock, note.stock);
    setContent(rules, note.rules);
    // An empty field counts as 0, and is not overwritten while the buyer types.
    if (field.valueAsNumber !== quantity && (quantity || field.value || document.activeElement !== field)) {
      field.value = String(quantity);
    }
    decrement.ariaLabel = formatMessage("decrement", { item: name });
    increment.ariaLabel = formatMessage("increment", { item: name });
    // A disabled button would lose the focus, and could not explain the limit when it is tapped.
    decrement.classList.toggle("inactive", !quantity);
    increment.classList.toggle("inactive", Boolean(checkIncrement(item)));
    element.classList.toggle("selected", quantity > 0);
  }
  return { element, renderRow };
}

export function renderCart() {
  const { items } = state.sale;
  setVisible("cart", isCartSale());
  if (!isCartSale()) return;
  if (items !== renderedItems) {
    const [rows, focusedID] = [items.map(createRow), document.activeElement?.id ?? ""];
    getElement("cart", HTMLElement).replaceChildren(...rows.map(({ element }) => element));
    document.getElementById(focusedID)?.focus({ preventScroll: true });
    rowRenderers = rows.map(({ renderRow }) => renderRow);
    renderedItems = items;
  }
  for (const renderRow of rowRenderers) renderRow();
}
