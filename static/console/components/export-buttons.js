/** @import { SaleContext } from "../lib/types.js" */
import { getErrorMessage, sendRequest } from "../lib/api.js";
import { h, renderButton, updateChildren } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";

// The time that the browser has to start the download before the object URL is revoked.
const OBJECT_URL_TTL_MS = 60_000;

/**
 * Returns the export buttons. A link cannot send the Authorization header, so the file is fetched into a Blob and
 * then saved. A truncated response is never saved.
 * @param {SaleContext} context
 */
export function renderExportButtons(context) {
  const progress = h("span", { class: "muted", id: "export-progress" });
  const toolbar = h("div", { class: "tools" }, progress);

  /** @param {string} format */
  async function downloadExport(format) {
    if (toolbar.ariaBusy) return;
    toolbar.ariaBusy = "true";
    let byteCount = 0;
    const progressStream = new TransformStream({
      transform(chunk, controller) {
        byteCount += chunk.length;
        updateChildren(progress, `Reading: ${formatCount(byteCount / 1e6)} MB`);
        controller.enqueue(chunk);
      },
    });
    try {
      const response = await sendRequest("GET", `${context.path}/export?format=${format}`, { signal: context.signal });
      const href = URL.createObjectURL(await new Response(response.body?.pipeThrough(progressStream)).blob());
      const fileName = `${context.live.sale.id}-orders.${format}`;
      h("a", { href, download: fileName }).click();
      setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_TTL_MS);
      updateChildren(progress, `Downloaded ${fileName}`);
    } catch (error) {
      updateChildren(
        progress,
        h(
          "span",
          { class: "error", role: "alert" },
          `The export failed, and nothing was saved: ${getErrorMessage(error)}.`,
        ),
      );
    }
    toolbar.ariaBusy = null;
  }

  toolbar.append(
    renderButton("Export CSV", () => downloadExport("csv"), { id: "export-csv" }),
    renderButton("Export NDJSON", () => downloadExport("ndjson")),
  );
  return toolbar;
}
