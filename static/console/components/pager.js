/** @import { Child } from "../lib/dom.js" */
import { getErrorMessage } from "../lib/api.js";
import { capitalize } from "../lib/code-descriptions.js";
import { h, renderButton, updateChildren } from "../lib/dom.js";
import { showToast } from "./dialog.js";
import { startPolling } from "./polling.js";

export const PAGE_SIZE = 50;
const REFRESH_INTERVAL_MS = 3000;

/**
 * Creates a cursor-paginated list, and refreshes the current page until `signal` aborts.
 * @param {AbortSignal} signal
 * @param {(cursor: string) => Promise<{keys: string[], content: Child | Child[]}>} loadPage Must request
 *   PAGE_SIZE + 1 keys; the extra key only indicates that there is a next page.
 */
export function createPager(signal, loadPage) {
  /** @type {string[]} The cursor stack: the last key of each preceding page. */
  let cursors = [];
  let nextCursor = "";
  let latestRequestId = 0;
  /** @param {string[]} targetCursors */
  const navigateToPage = (targetCursors) =>
    showPage(targetCursors).catch((error) => showToast(capitalize(getErrorMessage(error)), "bad"));
  const previousButton = renderButton("Previous", () => navigateToPage(cursors.slice(0, -1)), {
    class: "small previous",
  });
  const nextButton = renderButton("Next", () => navigateToPage([...cursors, nextCursor]), { class: "small next" });
  const pageContainer = h("div");
  let pendingCount = 0;

  /**
   * @param {string[]} targetCursors
   * @returns {Promise<void>}
   */
  async function showPage(targetCursors) {
    const requestId = ++latestRequestId;
    pendingCount++;
    const { keys, content } = await loadPage(targetCursors.at(-1) ?? "").finally(() => pendingCount--);
    if (requestId !== latestRequestId) return;
    if (keys.length === 0 && targetCursors.length > 0) {
      await showPage(targetCursors.slice(0, -1));
      return;
    }
    [cursors, nextCursor] = [targetCursors, keys[PAGE_SIZE - 1]];
    previousButton.hidden = cursors.length === 0;
    nextButton.hidden = keys.length <= PAGE_SIZE;
    updateChildren(pageContainer, content);
  }

  // A refresh must not supersede a page that the operator has requested.
  void startPolling(signal, REFRESH_INTERVAL_MS, async () => pendingCount === 0 && showPage(cursors));
  return {
    element: h("div", { class: "stack" }, pageContainer, h("div", { class: "tools" }, previousButton, nextButton)),
    // `reload` follows a successful write, so its error is ignored here; the next poll reports it.
    reload: () => showPage(cursors).catch(() => {}),
    loadFirstPage: () => showPage([]),
  };
}
