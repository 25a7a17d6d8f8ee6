// The further choices of a draw entry. Each is a quantity of one item.
/** @import { Sale } from "../lib/types.js" */
import { formatMoney } from "../i18n/format.js";
import { formatMessage } from "../i18n/language.js";
import { createCartLine, findItem, getMaxQuantity } from "../lib/cart-rules.js";
import { createElement, getElement, setContent, setText, setVisible } from "../lib/dom.js";
import { canRankChoices, editCart, getCart, listAlternatives } from "../model/cart.js";
import { state } from "../model/state.js";

// An entry has up to 5 choices, of which the cart is the first.
const MAX_FURTHER_CHOICES = 4;

const listChoices = () => listAlternatives([]).flat();

/** @param {number} index The index in `state.choices`. */
function createRow(index) {
  const select = createElement("select", { id: `choice-${index + 2}` });
  const label = createElement("label", { htmlFor: select.id });
  const field = createElement("input", { id: `${select.id}-quantity`, type: "number", inputMode: "numeric", min: "1" });
  const element = createElement("p", { className: "field" }, label, select, field);
  /** @type {Sale | undefined} */
  let renderedSale;
  let renderedLanguage = "";

  select.addEventListener("input", () => {
    const { orders, sale } = state;
    const [item, choices] = [findItem(sale, select.value), listChoices()];
    if (item) {
      const quantity = Math.min(getCart()[0]?.quantity ?? 1, getMaxQuantity(item, orders, sale));
      choices[index] = createCartLine(item, Math.max(quantity, item.min_quantity ?? 1), sale);
    } else {
      choices.splice(index, 1);
    }
    editCart({ choices });
  });
  field.addEventListener("input", () => {
    const choices = listChoices();
    choices[index] = { ...choices[index], quantity: Math.max(1, Math.floor(field.valueAsNumber) || 1) };
    editCart({ choices });
  });

  function renderRow() {
    const { language, orders, sale } = state;
    const choices = listChoices();
    const choice = choices.at(index);
    const item = findItem(sale, choice?.item);
    element.hidden = index > choices.length;
    const isAdjustable = item && (getMaxQuantity(item, orders, sale) > 1 || choice?.quantity !== 1);
    field.hidden = !isAdjustable;
    // A hidden control must not fail the form's validation.
    field.disabled = !isAdjustable;
    if (element.hidden || !canRankChoices()) return;
    if (sale !== renderedSale || language !== renderedLanguage) {
      const options = sale.items.map(({ id, name, price }) => new Option(`${name} · ${formatMoney(price)}`, id));
      select.replaceChildren(new Option(formatMessage("noChoice"), ""), ...options);
      [renderedSale, renderedLanguage] = [sale, language];
    }
    const choiceName = formatMessage("choiceNumber", { number: index + 2 });
    setContent(label, choiceName);
    field.ariaLabel = `${choiceName}: ${formatMessage("quantity")}`;
    if (select.value !== (item?.id ?? "")) select.value = item?.id ?? "";
    if (document.activeElement !== field) field.value = String(choice?.quantity ?? 1);
  }
  return { element, renderRow };
}

const rows = Array.from({ length: MAX_FURTHER_CHOICES }, (_, index) => createRow(index));

export function initChoices() {
  const container = getElement("choices", HTMLDetailsElement);
  container.append(...rows.map(({ element }) => element));
  container.open = state.choices.length > 0;
}

export function renderChoices() {
  setVisible("choices", canRankChoices());
  setText("choices-summary", formatMessage("choicesPrompt"));
  setText("choices-about", formatMessage("choicesDescription"));
  for (const { renderRow } of rows) renderRow();
}
