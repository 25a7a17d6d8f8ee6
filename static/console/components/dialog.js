/** @import { Child } from "../lib/dom.js" */
import { clearRetryKeys } from "../lib/api.js";
import { getElement, h, renderButton, updateChildren } from "../lib/dom.js";
import { createFieldError, renderField, renderForm } from "./form.js";

const TOAST_DURATION_MS = 5000;
let toastTimer = 0;

/**
 * @param {string} text
 * @param {import("./elements.js").Variant} [variant]
 */
export function showToast(text, variant = "good") {
  updateChildren(getElement("#toast"), h("p", { class: variant }, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => updateChildren(getElement("#toast")), TOAST_DURATION_MS);
}

/**
 * Shows the result of a write in a toast.
 * @param {boolean} isChanged
 * @param {string} [text] The message if `isChanged` is true.
 */
export function reportResult(isChanged, text) {
  if (!isChanged) showToast("Nothing changed.", "info");
  else if (text) showToast(text);
}

/** Returned by `onConfirm` to keep the dialog open, for example after a nested confirmation is cancelled. */
export const KEEP_OPEN = Symbol("keep open");

/**
 * @typedef {object} DialogOptions
 * @property {string} title
 * @property {string} [description] The effect of the action.
 * @property {Child[]} [content]
 * @property {string} [confirmLabel] If omitted, the dialog has no confirm button.
 * @property {boolean} [isDestructive]
 * @property {(values: Record<string, any>) => Promise<unknown>} [onConfirm] Resolves to false if nothing changed.
 *   If it rejects, the dialog stays open and displays the error.
 * @property {string} [successMessage]
 */

/**
 * Shows a modal dialog, and resolves to true if it was confirmed and `onConfirm` succeeded.
 * @param {DialogOptions} question
 * @returns {Promise<boolean>}
 */
export function showDialog({
  title,
  description,
  content = [],
  confirmLabel,
  isDestructive,
  onConfirm,
  successMessage,
}) {
  const dialog = h("dialog", { "aria-label": title });
  // The Back button is first and has the focus, so that an accidental Enter does not confirm the action.
  const backButton = renderButton("Back", () => dialogForm.ariaBusy || dialog.close());
  const dialogForm = renderForm(
    async (values) => {
      const result = await onConfirm?.(values);
      if (result === KEEP_OPEN) return;
      dialog.close("done");
      reportResult(result !== false, successMessage);
    },
    [h("h2", {}, title), description && h("p", { class: "muted" }, description), content],
    [backButton, confirmLabel && h("button", { class: isDestructive ? "danger" : "primary" }, confirmLabel)],
  );
  dialog.append(dialogForm);
  dialog.addEventListener("cancel", (event) => dialogForm.ariaBusy && event.preventDefault());
  document.body.append(dialog);
  dialog.showModal();
  if (!dialog.querySelector("input, select, textarea")) backButton.focus({ preventScroll: true });
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      if (!document.querySelector("dialog")) clearRetryKeys();
      resolve(dialog.returnValue === "done");
    });
  });
}

/**
 * Calls `showDialog` for an irreversible action, and requires the operator to type `saleId`.
 * @param {string} saleId
 * @param {DialogOptions} options
 */
export function confirmWithSaleId(saleId, { content = [], onConfirm, ...options }) {
  return showDialog({
    ...options,
    content: [...content, renderField("id", `Type the sale's id, ${saleId}, to confirm`, { required: true })],
    isDestructive: true,
    async onConfirm(values) {
      if (values.id !== saleId) throw createFieldError("id", "this is not the sale's id");
      return onConfirm?.(values);
    },
  });
}
