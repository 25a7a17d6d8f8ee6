/** @import { FieldError, Sale, SaleContext } from "../lib/types.js" */
import { reportResult } from "../components/dialog.js";
import { renderCard, renderPageHeader } from "../components/elements.js";
import {
  getControlName,
  getControls,
  getFormValues,
  renderField,
  renderForm,
  showFieldErrors,
} from "../components/form.js";
import { setUnsavedChanges } from "../components/unsaved-changes.js";
import { h } from "../lib/dom.js";
import { FORM_SECTIONS } from "../lib/sale-fields.js";
import { createListEditors } from "./editor-lists.js";
import { createPreviewPanel } from "./editor-preview.js";
import { createSale, updateSale } from "./editor-save.js";

const HOUR_MS = 3_600_000;

/**
 * @param {Record<string, unknown>} values
 * @param {Sale} [loadedSale]
 */
function renderEditor(values, loadedSale) {
  const idField =
    !loadedSale &&
    renderField("id", "Id", {
      required: true,
      isWide: true,
      hint: "Letters, digits, - _ and . only. The page is at /s/ID. It cannot be changed later.",
    });
  const sections = FORM_SECTIONS.map(({ title, description, fields }, i) =>
    renderCard(
      title,
      { description },
      h(
        "div",
        { class: "fields" },
        i === 0 && idField,
        fields.map(([name, label, options]) => renderField(name, label, { ...options, value: values[name] })),
      ),
    ),
  );
  const listEditors = createListEditors(loadedSale, handleChange);
  /** @returns {{id: string}} */
  const readDocument = () =>
    Object.assign({ id: loadedSale?.id, ...listEditors.readLists() }, ...sections.map(getFormValues));
  /** @type {WeakSet<EventTarget>} */
  const touchedControls = new WeakSet();

  /** @param {FieldError[]} errors Displayed only for fields that were edited or are already invalid. */
  function showTouchedFieldErrors(errors) {
    const names = new Set(
      getControls(formElement)
        .filter((input) => touchedControls.has(input) || input.ariaInvalid)
        .map((input) => input.name),
    );
    if (!formElement.ariaBusy) {
      showFieldErrors(
        formElement,
        errors.filter((error) => names.has(getControlName(error))),
      );
    }
  }

  const preview = createPreviewPanel(readDocument, showTouchedFieldErrors);

  function handleChange() {
    setUnsavedChanges(true);
    void preview.update();
  }

  async function saveSale() {
    const body = readDocument();
    const outcome = await (loadedSale ? updateSale(loadedSale, body) : createSale(body));
    if (outcome === "cancelled") return;
    setUnsavedChanges(false);
    reportResult(outcome === "saved", "The sale is saved.");
    location.hash = `#/sales/${body.id}/live`;
  }

  const formElement = renderForm(
    saveSale,
    [sections[0], listEditors.cards, sections.slice(1)],
    [h("button", { class: "primary", id: "save" }, loadedSale ? "Save changes" : "Create the sale")],
  );
  // Enter in a field does not submit a form whose first submit button is disabled.
  formElement.prepend(h("button", { disabled: true, hidden: true }));
  formElement.addEventListener("input", () => setUnsavedChanges(true));
  formElement.addEventListener("change", ({ target }) => {
    if (target) touchedControls.add(target);
    handleChange();
  });
  void preview.update();
  return h("div", { class: "columns editor" }, formElement, preview.element);
}

export async function renderNewSaleView() {
  const opensAtMs = Math.ceil(Date.now() / HOUR_MS + 24) * HOUR_MS;
  const times = {
    opens_at: new Date(opensAtMs).toISOString(),
    closes_at: new Date(opensAtMs + 6 * HOUR_MS).toISOString(),
  };
  return [renderPageHeader("New sale", "Nothing is published until you create it."), renderEditor(times)];
}

/** @param {SaleContext} screen */
export async function renderEditTab({ live: { sale } }) {
  return [renderEditor(sale, sale)];
}
