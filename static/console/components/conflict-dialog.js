// Merges an edit into the stored document, and prompts for each field that both versions changed.
/** @import { Conflict, Fields, Resolution } from "../lib/merge.js" */
import { h } from "../lib/dom.js";
import { formatFieldValue, getFieldLabel } from "../lib/labels.js";
import { mergeDocuments } from "../lib/merge.js";
import { showDialog } from "./dialog.js";
import { createFieldError } from "./form.js";

// Bounds the read-merge-write cycles of one save, each of which a concurrent write can fail with 412.
export const MAX_SAVE_ATTEMPTS = 10;

export function createContentionError() {
  return new Error(`it changed during each of ${MAX_SAVE_ATTEMPTS} attempts to save it; nothing was saved`);
}

/**
 * @param {Conflict} conflict
 * @param {number} index
 */
function renderConflict({ path, local, remote }, index) {
  /** @type {(side: string, label: string, value: unknown) => HTMLElement} */
  const renderOption = (side, label, value) =>
    h(
      "label",
      {},
      h("input", { type: "radio", name: `conflict-${index}`, value: side }),
      h("span", {}, h("b", {}, `${label}: `), formatFieldValue(path, value)),
    );
  const options = [renderOption("local", "Yours", local), renderOption("remote", "Now stored", remote)];
  return h("fieldset", {}, h("legend", {}, getFieldLabel(path)), options);
}

/**
 * @param {{base: Fields, local: Fields, remote: Fields}} versions
 * @param {Resolution[]} resolutions Receives the operator's choices, so that a repeated merge does not prompt again.
 * @returns {Promise<Fields | null>} Null if the operator cancels the dialog.
 */
export async function mergeInteractively(versions, resolutions) {
  const { merged, conflicts } = mergeDocuments(versions, resolutions);
  if (conflicts.length === 0) return merged;
  const fieldsets = conflicts.map(renderConflict);
  const isResolved = await showDialog({
    title: "Somebody else changed the same fields",
    description: "Choose the value to keep. All other changes, yours and theirs, are kept.",
    content: fieldsets,
    confirmLabel: "Continue",
    async onConfirm() {
      const choices = conflicts.map((conflict, index) => {
        const input = fieldsets[index].querySelector(":checked");
        if (!input) throw createFieldError(getFieldLabel(conflict.path), "needs a choice");
        return /** @type {Resolution} */ ({ ...conflict, side: input.getAttribute("value") });
      });
      resolutions.push(...choices);
    },
  });
  return isResolved ? mergeDocuments(versions, resolutions).merged : null;
}
