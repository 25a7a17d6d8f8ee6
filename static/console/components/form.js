// Form fields, and forms that display the API's validation errors next to their fields.
/** @import { Child } from "../lib/dom.js" */
/** @import { FieldError, FieldOptions } from "../lib/types.js" */
import { ApiError, getErrorMessage } from "../lib/api.js";
import { capitalize } from "../lib/code-descriptions.js";
import { h, updateChildren } from "../lib/dom.js";
import { formatUTCTime, localTimeZone } from "../lib/format.js";
import { getErrorLabel, humanizeMessage } from "../lib/labels.js";
import { findInstants, toLocalInput } from "../lib/local-time.js";
import { parseIdList } from "../lib/sale-document.js";
import { renderBanner } from "./elements.js";

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */

let fieldCount = 0;

/** @param {FieldOptions} options */
function createControl({ kind = "text", options }) {
  if (options) {
    return h(
      "select",
      {},
      options.map(([value, text]) => h("option", { value }, text)),
    );
  }
  if (kind === "lines") return h("textarea", { rows: 3 });
  if (kind === "time") return h("input", { type: "datetime-local", step: 1, max: "2285-12-31T00:00" });
  if (kind === "whole") return h("input", { type: "text", inputmode: "numeric", autocomplete: "off" });
  if (kind === "ids") return h("input", { type: "text", class: "id-list", autocomplete: "off", autocapitalize: "off" });
  return h("input", { type: kind, autocomplete: "off" });
}

/**
 * @param {string} name The API's field name, which is matched against `FieldError.field`.
 * @param {string} label
 * @param {FieldOptions} [options]
 */
export function renderField(name, label, options = {}) {
  const { kind = "text", value, placeholder, required = false, isWide } = options;
  const id = `field-${++fieldCount}`;
  const input = createControl(options);
  const hint = h("p", { id: `${id}-hint`, class: "hint" }, options.hint);
  Object.assign(input, { id, name, required });
  input.setAttribute("aria-describedby", `${id}-error ${id}-hint`);
  if (placeholder) input.setAttribute("placeholder", placeholder);
  if (kind === "checkbox") input.toggleAttribute("checked", Boolean(value));
  else if (kind === "time") bindTimeInput(input, hint, options);
  else if (value !== undefined) input.value = [value].flat().join(", ");
  if (typeof value === "string") input.dataset.untouched = value;
  input.addEventListener("input", () => delete input.dataset.untouched);
  const errorElement = h("p", { id: `${id}-error`, class: "error" });
  return h(
    "div",
    { class: `field ${kind}${isWide ? " wide" : ""}` },
    h("label", { for: id }, label),
    input,
    errorElement,
    hint,
  );
}

/**
 * Displays the input's time in the browser's time zone, and its UTC equivalent in `hint`.
 * @param {Control} input
 * @param {HTMLElement} hint
 * @param {FieldOptions} options
 */
function bindTimeInput(input, hint, options) {
  /** @param {string[]} instants The instants that correspond to the input's local time. */
  const setInstants = ([time = "", repeatedTime]) => {
    const isSkipped = Boolean(input.value) && !time;
    input.dataset.time = time;
    input.setCustomValidity(isSkipped ? `this time does not exist in ${localTimeZone}: a clock change skips it` : "");
    hint.classList.toggle("warning", isSkipped || Boolean(repeatedTime));
    hint.textContent = [
      isSkipped
        ? `${capitalize(input.validationMessage)}.`
        : `${localTimeZone} time${time && `; ${formatUTCTime(time)}`}.`,
      repeatedTime && "This time occurs twice because of a clock change; the first is used.",
      options.hint,
    ].join(" ");
  };
  if (options.value) input.value = toLocalInput(new Date(String(options.value)));
  setInstants([String(options.value ?? "")]);
  input.addEventListener("input", () => setInstants(input.value ? findInstants(input.value) : []));
}

/** @param {ParentNode} parent */
export function getControls(parent) {
  return /** @type {Control[]} */ ([...parent.querySelectorAll(".field > [name]")]);
}

/**
 * Returns a control's value for a request body. An unedited value is returned exactly as it was loaded.
 * Non-numeric text in a numeric field stays a string, so that the API reports the validation error.
 * @param {Control} input
 */
export function getControlValue(input) {
  if (input instanceof HTMLInputElement && input.type === "checkbox") return input.checked;
  if (input instanceof HTMLInputElement && input.files) return input.files[0];
  if (input.classList.contains("id-list")) return parseIdList(input.value);
  const text = input.dataset.untouched ?? input.dataset.time ?? input.value.trim();
  return input.inputMode === "numeric" && /^\d{1,15}$/.test(text) ? Number(text) : text || undefined;
}

/**
 * @param {ParentNode} parent
 * @returns {Record<string, any>}
 */
export function getFormValues(parent) {
  return Object.fromEntries(getControls(parent).map((input) => [input.name, getControlValue(input)]));
}

/**
 * Returns the name of the control that displays `error`. An error in one id of a list belongs to the list's control.
 * @param {FieldError} error
 */
export function getControlName({ field }) {
  return field.replace(/\[\d+\]$/, "");
}

/**
 * Displays each error next to its field, clears the other fields, and returns the errors that match no field.
 * @param {ParentNode} parent
 * @param {FieldError[]} errors
 */
export function showFieldErrors(parent, errors) {
  const unmatchedErrors = new Map(errors.map((error) => [getControlName(error), error]));
  for (const input of getControls(parent)) {
    const message = unmatchedErrors.get(input.name)?.message;
    unmatchedErrors.delete(input.name);
    input.ariaInvalid = message ? "true" : null;
    if (input.nextElementSibling) input.nextElementSibling.textContent = capitalize(humanizeMessage(message ?? ""));
  }
  return [...unmatchedErrors.values()];
}

/**
 * @param {string} name
 * @param {string} message
 */
export function createFieldError(name, message) {
  return new ApiError(400, message, [{ field: name, message }]);
}

/**
 * Throws for input that the API cannot validate: an incomplete time has an empty value, and a required field
 * may be a URL path segment, which cannot be empty.
 * @param {HTMLFormElement} formElement
 */
function validateControls(formElement) {
  const errors = getControls(formElement).flatMap((input) => {
    if (input.validity.badInput) return { field: input.name, message: "needs both a date and a time of day" };
    if (input.validity.customError) return { field: input.name, message: "choose a time that exists" };
    return input.required && getControlValue(input) === undefined ? { field: input.name, message: "is required" } : [];
  });
  if (errors.length > 0) throw new ApiError(400, "", errors);
}

/**
 * Returns a form that runs one `onSubmit` call at a time, and preserves its input if the call fails.
 * @param {(values: Record<string, any>, node: HTMLFormElement) => Promise<unknown>} onSubmit
 * @param {(Child | Child[])[]} content
 * @param {Child[]} buttons
 */
export function renderForm(onSubmit, content, buttons) {
  const errorSummary = h("div", { role: "alert" });
  const formElement = h(
    "form",
    { novalidate: true },
    ...content,
    h("div", { class: "form-foot" }, errorSummary, h("div", { class: "tools" }, buttons)),
  );
  formElement.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (formElement.ariaBusy) return;
    formElement.ariaBusy = "true";
    showFieldErrors(formElement, []);
    updateChildren(errorSummary);
    try {
      validateControls(formElement);
      await onSubmit(getFormValues(formElement), formElement);
    } catch (error) {
      const errors = error instanceof ApiError ? error.errors : [];
      const messages = showFieldErrors(formElement, errors).map((fieldError) => {
        return `${getErrorLabel(fieldError.field)}: ${humanizeMessage(fieldError.message)}`;
      });
      if (errors.length === 0) messages.push(humanizeMessage(getErrorMessage(error)));
      else if (messages.length < errors.length) messages.push("correct the marked fields");
      updateChildren(
        errorSummary,
        renderBanner(
          "bad",
          messages.map((message) => h("p", {}, `${capitalize(message)}.`)),
        ),
      );
      getControls(formElement)
        .find((input) => input.ariaInvalid)
        ?.focus();
    }
    formElement.ariaBusy = null;
  });
  return formElement;
}
