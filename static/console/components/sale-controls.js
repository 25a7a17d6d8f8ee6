// The buttons, dialogs and banners that control a running sale.
/** @import { SaleContext } from "../lib/types.js" */
import { encodePath, sendWrite } from "../lib/api.js";
import { h, renderButton } from "../lib/dom.js";
import { formatCount, formatDuration, formatLocalAndUTC, sumBy } from "../lib/format.js";
import { listQuotas } from "../lib/stock.js";
import { isLongExtension } from "../lib/warnings.js";
import { confirmWithSaleId, KEEP_OPEN, showDialog } from "./dialog.js";
import { renderBanner } from "./elements.js";
import { createFieldError, renderField } from "./form.js";
import { describeUnrecordedUnits } from "./restores.js";
import { setUnsavedChanges } from "./unsaved-changes.js";

const SUGGESTED_EXTENSION_MS = 30 * 60_000;

/**
 * Sends a request to the sale's `control` endpoint, and returns whether it changed the sale.
 * @param {SaleContext} context
 * @param {string} control
 * @param {object} [body]
 * @param {string} [method]
 */
async function sendControl(context, control, body, method = "POST") {
  const isChanged = await sendWrite(method, `${context.path}/${control}`, { body });
  // The write succeeded, so a refresh error is ignored here; the next poll reports it.
  await context.refresh().catch(() => {});
  return isChanged;
}

/** @param {SaleContext} context */
function pauseSale(context) {
  return showDialog({
    title: "Pause the sale?",
    description:
      "Buyers cannot order until you resume. Holds go on expiring and can be paid, and the line goes on moving.",
    confirmLabel: "Pause",
    onConfirm: () => sendControl(context, "pause"),
    successMessage: "The sale is paused.",
  });
}

/** @param {SaleContext} context */
function resumeSale(context) {
  if (context.restore) {
    const warning = describeUnrecordedUnits(context.restore);
    return confirmWithSaleId(context.live.sale.id, {
      title: "Resume after the restore?",
      description: "The incident ends, and the sale continues from what MySQL has. Lost orders are not brought back.",
      content: [warning && renderBanner("bad", warning)],
      confirmLabel: "Resume",
      async onConfirm() {
        await sendControl(context, "resume");
        context.restore = undefined;
      },
      successMessage: "The incident is closed.",
    });
  }
  return showDialog({
    title: "Resume the sale?",
    description: "Buyers can order again within a second.",
    confirmLabel: "Resume",
    onConfirm: () => sendControl(context, "resume"),
    successMessage: "The sale is resumed.",
  });
}

/** @param {SaleContext} context */
function closeSale(context) {
  return confirmWithSaleId(context.live.sale.id, {
    title: "Close the sale for good?",
    description:
      "It cannot be opened again, later waves are not released, and those who wait without stock are turned down. " +
      "Holds can still be paid.",
    confirmLabel: "Close the sale",
    onConfirm: () => sendControl(context, "close"),
    successMessage: "The sale is closed.",
  });
}

/** @param {SaleContext} context */
function deleteSale(context) {
  const { id, version } = context.live.sale;
  return confirmWithSaleId(id, {
    title: "Delete the sale for good?",
    description: `Its page, ${version > 0 ? "test orders, " : ""}coupons, invitations and report are deleted with it.`,
    confirmLabel: "Delete the sale",
    async onConfirm() {
      await sendWrite("DELETE", context.path);
      setUnsavedChanges(false);
      location.hash = "#/";
    },
    successMessage: "The sale is deleted.",
  });
}

/** @param {SaleContext} context */
function addStock(context) {
  const quotas = listQuotas(context.live.sale);
  const hasSharedQuota = quotas.some(({ isShared }) => isShared);
  /** @type {[path: string, text: string][]} */
  const options = quotas.map(({ id, name, isShared }) => [
    isShared ? encodePath`quotas/${id}` : encodePath`items/${id}`,
    `${isShared ? "Quota: " : ""}${name} (${id})`,
  ]);
  return showDialog({
    title: "Add stock",
    description: "The units go on sale at once, first to those who wait.",
    content: [
      renderField("target", hasSharedQuota ? "Quota, or item with its own stock" : "Item", { options }),
      renderField("add", "Units to add", { kind: "whole", required: true }),
    ],
    confirmLabel: "Add stock",
    onConfirm: async ({ target, add }) => {
      if (typeof add !== "number") throw createFieldError("add", "must be a whole number, in digits only");
      return sendControl(context, `${target}/stock`, { add });
    },
    successMessage: "The stock is added.",
  });
}

/** @param {string} currentDeadline The field defaults to this time plus SUGGESTED_EXTENSION_MS. */
export function renderDeadlineField(currentDeadline) {
  const value = new Date(
    Math.ceil((Date.parse(currentDeadline) + SUGGESTED_EXTENSION_MS) / 60_000) * 60_000,
  ).toISOString();
  return renderField("expires_at", "Keep until", { kind: "time", required: true, value });
}

/**
 * Returns true if `deadline` is within 24 hours, or if the operator confirms it.
 * @param {SaleContext} screen
 * @param {string} deadline
 */
export async function confirmDeadline({ live: { now } }, deadline) {
  if (!isLongExtension(deadline, now)) return true;
  return showDialog({
    title: `Extend by ${formatDuration(Date.parse(deadline) - Date.parse(now))}?`,
    description:
      `Unpaid units stay off sale until ${formatLocalAndUTC(deadline)}. ` +
      "An extended hold cannot be shortened again.",
    confirmLabel: "Extend",
    isDestructive: true,
  });
}

/** @param {SaleContext} context */
function extendHolds(context) {
  return showDialog({
    title: "Extend all holds",
    description:
      "No hold, present or new, expires before this time: for when payments are down. " +
      "An earlier time than the current extension's applies only to new holds.",
    content: [renderDeadlineField(context.live.sale.holds_until ?? context.live.now)],
    confirmLabel: "Extend holds",
    async onConfirm(values) {
      return (await confirmDeadline(context, values.expires_at)) ? sendControl(context, "extend", values) : KEEP_OPEN;
    },
    successMessage: "The extension is set.",
  });
}

/** @param {SaleContext} context */
export function renderExtensionBanner(context) {
  const { holds_until } = context.live.sale;
  if (!holds_until) return null;
  const clearExtension = () =>
    showDialog({
      title: "Clear the extension?",
      description: "New holds get the sale's usual time to pay. Holds that were extended keep their deadlines.",
      confirmLabel: "Clear",
      onConfirm: () => sendControl(context, "extend", undefined, "DELETE"),
      successMessage: "The extension is cleared.",
    });
  return renderBanner(
    "warn",
    h("p", {}, `No hold expires before ${formatLocalAndUTC(holds_until)}.`),
    renderButton("Clear the extension", clearExtension, { class: "small", id: "clear-extension" }),
  );
}

/** @param {SaleContext} context */
function postNotice(context) {
  return showDialog({
    title: "Post a notice",
    description: "Every open page shows it within seconds.",
    content: [
      renderField("text", "Notice", {
        kind: "lines",
        value: context.live.sale.notice,
        hint: "Up to 500 characters. Leave it empty to take the notice down.",
      }),
    ],
    confirmLabel: "Post",
    onConfirm: ({ text = "" }) => sendControl(context, "notice", { text }),
    successMessage: "The notice is set.",
  });
}

/** @param {SaleContext} context */
function supplyDrawValue(context) {
  return showDialog({
    title: "Supply the draw's value",
    description:
      "The draw runs at once, and the value cannot be changed. " +
      "Copy it exactly: anybody can compare it with its source.",
    content: [renderField("value", "Value", { required: true, hint: context.live.sale.draw_beacon })],
    confirmLabel: "Run the draw",
    isDestructive: true,
    onConfirm: (values) => sendControl(context, "draw", values),
    successMessage: "The draw has its value.",
  });
}

/**
 * Returns a banner with the draw's stage, or null if the sale has no pending draw.
 * @param {SaleContext} context
 */
export function renderDrawBanner(context) {
  const { state, draw, draw_at, draw_beacon, items } = context.live.sale;
  if (!draw || !draw_at || draw.stage === "dealt" || state === "closed") return null;
  if (draw.stage === "open") {
    const waitingUnits = formatCount(sumBy(items, (item) => item.waiting));
    return renderBanner(
      "info",
      `The draw is on ${formatLocalAndUTC(draw_at)}. Units asked for so far: ${waitingUnits}.`,
    );
  }
  const entryCountText = `Entries: ${formatCount(draw.entries)}.`;
  if (!draw_beacon || draw.value) return renderBanner("info", `The draw is running. ${entryCountText}`);
  return renderBanner(
    "warn",
    h("p", {}, h("b", {}, "The draw is waiting for its value: "), `${draw_beacon}. ${entryCountText}`),
    renderButton("Supply the value", () => supplyDrawValue(context), { class: "primary", id: "supply" }),
  );
}

/** @param {SaleContext} context */
export function renderSaleControls(context) {
  const canResume = () => context.live.sale.state === "paused" || Boolean(context.restore);
  const pauseButton = renderButton("", () => (canResume() ? resumeSale : pauseSale)(context), {
    id: "pause",
    class: "strong",
  });
  const addStockButton = renderButton("Add stock", () => addStock(context), { id: "add-stock" });
  const closeButton = renderButton("Close", () => closeSale(context), { id: "close", class: "risky" });
  const deleteButton = renderButton("Delete", () => deleteSale(context), { id: "delete-sale", class: "risky" });
  context.subscribe(({ sale }) => {
    // `sale.version` is the number of order changes, so 0 means that the sale has no orders.
    deleteButton.hidden = sale.version > 0 && !sale.test;
    pauseButton.textContent = canResume() ? "Resume" : "Pause";
    addStockButton.hidden = closeButton.hidden = sale.state === "closed";
    pauseButton.hidden = sale.state === "closed" && !context.restore;
  });
  const extendButton = renderButton("Extend holds", () => extendHolds(context), { id: "extend" });
  const noticeButton = renderButton("Notice", () => postNotice(context), { id: "notice" });
  return h(
    "div",
    { class: "tools controls" },
    pauseButton,
    addStockButton,
    extendButton,
    noticeButton,
    closeButton,
    deleteButton,
  );
}
