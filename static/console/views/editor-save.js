// Saves the editor's document: merge, plan, confirmation and a conditional write.
/** @import { Fields, Resolution } from "../lib/merge.js" */
/** @import { Plan, Sale } from "../lib/types.js" */
import { createContentionError, MAX_SAVE_ATTEMPTS, mergeInteractively } from "../components/conflict-dialog.js";
import { confirmWithSaleId, showDialog } from "../components/dialog.js";
import { renderBanner, renderTable } from "../components/elements.js";
import { createFieldError } from "../components/form.js";
import { ApiError, encodePath, getVersioned, hasStatus, requestJSON, sendWrite } from "../lib/api.js";
import { capitalize } from "../lib/code-descriptions.js";
import { formatFieldValue, getFieldLabel, humanizeMessage } from "../lib/labels.js";
import { isInPresale } from "../lib/presales.js";
import { toDocument, toLocalPath } from "../lib/sale-document.js";
import { getInvitationWarning } from "../lib/warnings.js";
import { hasInvitations } from "./lists.js";

const SUMMARY_FIELD_NAMES = ["title", "opens_at", "closes_at", "currency", "quotas", "items", "presales"];

/** @type {Record<string, string>} */
const EFFECT_TITLES = {
  closes_sale: "Save, and close the sale?",
  runs_draw: "Save, and run the draw now?",
  reopens_sale: "Save, and reopen the sale?",
  replaces_closed_sale: "Save over a closed sale?",
  rejects_waiting_orders: "Save, and reject waiting orders?",
  removes_added_stock: "Save, and remove added stock?",
};

/**
 * @param {Fields} body
 * @param {Plan} plan
 * @param {{title: string, description: string, confirmLabel: string, summary: HTMLElement, warning: string}} options
 */
function confirmPlan(body, { effects }, { summary, warning, ...dialogOptions }) {
  const content = [
    ...effects.map(({ message }) => renderBanner("bad", `${capitalize(humanizeMessage(message))}.`)),
    warning && renderBanner("warn", warning),
    summary,
  ];
  if (effects.length === 0) return showDialog({ ...dialogOptions, content });
  return confirmWithSaleId(body.id, {
    ...dialogOptions,
    title: EFFECT_TITLES[effects[0].code] ?? dialogOptions.title,
    content,
  });
}

/**
 * @param {Fields} body
 * @returns {Promise<"saved" | "cancelled">}
 */
export async function createSale(body) {
  const path = encodePath`/sales/${body.id}`;
  const duplicateIdError = createFieldError("id", "another sale has this id");
  /** @type {Plan} */
  const plan = await requestJSON("POST", `${path}/plan`, { body }).catch((error) => {
    // Only an existing sale can conflict with a document.
    throw hasStatus(error, 409) ? duplicateIdError : error;
  });
  if (!plan.created) throw duplicateIdError;
  const names = SUMMARY_FIELD_NAMES.filter((name) => body[name].length > 0);
  const rows = names.map((name) => [getFieldLabel(name), formatFieldValue(name, body[name])]);
  const isConfirmed = await confirmPlan(body, plan, {
    title: "Publish the sale?",
    description: `Its page is public at /s/${body.id} as soon as you confirm.`,
    confirmLabel: "Publish",
    summary: renderTable("Summary", ["Field", "Value"], rows),
    warning: getInvitationWarning(body.invite_only, false),
  });
  if (!isConfirmed) return "cancelled";
  await sendWrite("PUT", path, { body, headers: { "If-None-Match": "*" } }).catch((error) => {
    throw hasStatus(error, 412) ? duplicateIdError : error;
  });
  return "saved";
}

/**
 * @param {Fields} body
 * @param {Plan} plan
 * @param {Sale} storedSale
 */
async function confirmChanges(body, plan, storedSale) {
  const isRunning = ["open", "paused"].includes(storedSale.state) || isInPresale(storedSale, Date.now());
  const rows = plan.changes.map(({ field, from, to }) => {
    return [getFieldLabel(field), formatFieldValue(field, from), formatFieldValue(field, to)];
  });
  return confirmPlan(body, plan, {
    title: isRunning ? "Change a running sale?" : "Save these changes?",
    description: "Buyers get the change within a second. Holds and paid orders keep their totals.",
    confirmLabel: "Save",
    summary: renderTable("Changes", ["Field", "From", "To"], rows),
    warning: getInvitationWarning(Boolean(body.invite_only), await hasInvitations(encodePath`/sales/${body.id}`)),
  });
}

/**
 * Rewrites errors about the merged document, whose list entries may have other indexes than the form's.
 * @param {unknown} error
 * @param {Fields} mergedDocument
 * @param {Fields} local
 */
function reindexErrors(error, mergedDocument, local) {
  for (const fieldError of error instanceof ApiError ? error.errors : []) {
    const { path, isLocal } = toLocalPath(fieldError.field, mergedDocument, local);
    fieldError.field = isLocal ? path : getFieldLabel(path);
  }
  return error;
}

/**
 * Applies the fields in which `local` differs from `loadedSale` to the currently stored sale.
 * @param {Fields} loadedSale The sale as the editor loaded it.
 * @param {Fields} local The editor's document.
 * @returns {Promise<"saved" | "unchanged" | "cancelled">}
 */
export async function updateSale(loadedSale, local) {
  const path = encodePath`/sales/${loadedSale.id}`;
  // The merge identifies list entries by id, so their ids must be valid and distinct first.
  await requestJSON("POST", `${path}/preview`, { body: local });
  /** @type {Resolution[]} */
  const resolutions = [];
  let confirmedPlan = "";
  for (let attempt = 0; attempt < MAX_SAVE_ATTEMPTS; attempt++) {
    const { value: storedSale, etag } = await getVersioned(path);
    const body = await mergeInteractively(
      { base: toDocument(loadedSale), local, remote: toDocument(storedSale) },
      resolutions,
    );
    if (!body) return "cancelled";
    /** @type {Plan} */
    const plan = await requestJSON("POST", `${path}/plan`, { body }).catch((error) => {
      throw reindexErrors(error, body, local);
    });
    if (plan.etag !== etag) continue;
    if (plan.changes.length === 0) return "unchanged";
    const planKey = JSON.stringify([plan.changes, plan.effects.map(({ code }) => code)]);
    if (planKey !== confirmedPlan) {
      if (!(await confirmChanges(body, plan, storedSale))) return "cancelled";
      // The sale and the time may have changed while the dialog was open, so the next attempt plans again.
      confirmedPlan = planKey;
      continue;
    }
    try {
      return (await sendWrite("PUT", path, { body, headers: { "If-Match": etag } })) ? "saved" : "unchanged";
    } catch (error) {
      if (!hasStatus(error, 412)) throw reindexErrors(error, body, local);
    }
  }
  throw createContentionError();
}
