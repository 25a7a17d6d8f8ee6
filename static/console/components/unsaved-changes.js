import { showDialog } from "./dialog.js";

let hasUnsavedChanges = false;

/** @param {boolean} value Whether navigation would discard form input. */
export function setUnsavedChanges(value) {
  hasUnsavedChanges = value;
}

export async function confirmNavigation() {
  hasUnsavedChanges &&= !(await showDialog({
    title: "Discard your changes?",
    description: "They have not been saved.",
    confirmLabel: "Discard",
    isDestructive: true,
  }));
  return !hasUnsavedChanges;
}

addEventListener("beforeunload", (event) => hasUnsavedChanges && event.preventDefault());
