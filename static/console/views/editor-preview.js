// The editor's preview of the sale page, in a sandboxed iframe.
/** @import { Preview } from "../lib/types.js" */
import { renderCard } from "../components/elements.js";
import { ApiError, encodePath, getErrorMessage, requestJSON } from "../lib/api.js";
import { capitalize } from "../lib/code-descriptions.js";
import { h, renderButton, renderSelect, updateChildren } from "../lib/dom.js";
import { humanizeMessage } from "../lib/labels.js";

/** @param {Preview} preview */
function renderPreviewFrame(preview) {
  const iframe = h("iframe", { src: "preview.html", title: "The sale's page", sandbox: "allow-scripts" });
  // A sandboxed frame has an opaque origin, so the target origin must be "*".
  iframe.addEventListener("load", () => iframe.contentWindow?.postMessage(preview, "*"), { once: true });
  return iframe;
}

/**
 * @param {() => {id?: string}} readDocument
 * @param {(errors: ApiError["errors"]) => void} onValidated Receives the document's field errors after each request.
 */
export function createPreviewPanel(readDocument, onValidated) {
  const phaseSelect = renderSelect(
    "Moment shown",
    [
      ["scheduled", "Before the opening"],
      ["open", "At the opening"],
    ],
    updatePreview,
  );
  const [frameContainer, statusMessage] = [h("div", { class: "stage" }), h("p", { class: "muted", role: "status" })];
  /** @type {Preview | undefined} */
  let preview;
  let latestRequestId = 0;

  async function updatePreview() {
    const requestId = ++latestRequestId;
    const body = readDocument();
    try {
      const response = await requestJSON(
        "POST",
        encodePath`/sales/${body.id ?? "new"}/preview?state=${phaseSelect.value}`,
        { body },
      );
      if (requestId !== latestRequestId) return;
      preview = response;
      frameContainer.replaceChildren(renderPreviewFrame(response));
      updateChildren(statusMessage);
      onValidated([]);
    } catch (error) {
      if (requestId !== latestRequestId) return;
      const errors = error instanceof ApiError ? error.errors : [];
      const invalidDocumentMessage = preview
        ? "This is the last version without an error."
        : "The page appears once the sale has a title, times, a currency and an item.";
      updateChildren(
        statusMessage,
        errors.length > 0 ? invalidDocumentMessage : `${capitalize(humanizeMessage(getErrorMessage(error)))}.`,
      );
      onValidated(errors);
    }
  }

  function showLargePreview() {
    if (!preview) return;
    const dialog = h("dialog", { class: "large", "aria-label": "Preview" });
    dialog.append(
      h(
        "div",
        { class: "tools" },
        renderButton("Back to the editor", () => dialog.close()),
      ),
      renderPreviewFrame(preview),
    );
    dialog.addEventListener("close", () => dialog.remove());
    document.body.append(dialog);
    dialog.showModal();
  }

  return {
    element: renderCard(
      "Preview",
      { id: "preview", toolbar: [phaseSelect, renderButton("Enlarge", showLargePreview)] },
      statusMessage,
      frameContainer,
    ),
    update: updatePreview,
  };
}
