// The audit status. An audit reads every order, so it runs automatically only for small sales.
/** @import { Audit, SaleContext } from "../lib/types.js" */
import { getErrorMessage, requestJSON } from "../lib/api.js";
import { capitalize } from "../lib/code-descriptions.js";
import { h, renderButton, updateChildren } from "../lib/dom.js";
import { formatCountOf, formatTimeOfDay } from "../lib/format.js";
import { showDialog } from "./dialog.js";
import { renderBadge } from "./elements.js";
import { startPolling } from "./polling.js";

// The limit on `sale.version`, which is the number of order changes.
const MAX_AUTO_AUDIT_VERSION = 20_000;
const AUDIT_INTERVAL_MS = 10_000;

/** @type {Record<Audit["status"], [text: string, tone: import("./elements.js").Variant]>} */
const STATUS_BADGES = { ok: ["Balanced", "good"], differs: ["Not balanced", "bad"], unknown: ["Unknown", "warn"] };

/** @param {SaleContext} context */
export function renderAuditStatus(context) {
  const [statusElement, detailsElement] = [
    h("span", { role: "status" }, renderBadge("Not run", "plain")),
    h("div", { class: "muted" }),
  ];
  const auditButton = renderButton("Audit now", runAudit, { id: "run-audit", class: "small" });
  const repairButton = renderButton("Repair", confirmRepair, { class: "small risky", hidden: true });

  /** @param {Audit} audit */
  function showAuditResult({ status, unknown = "", restored, orders, differences }) {
    updateChildren(statusElement, renderBadge(...STATUS_BADGES[status]));
    updateChildren(
      detailsElement,
      h("p", {}, `${formatCountOf(orders, "order")} recounted at ${formatTimeOfDay(Date.now())}.`),
      unknown && h("p", {}, capitalize(unknown)),
      differences.map((difference) => h("p", { class: "error" }, capitalize(difference))),
    );
    // A repair needs Redis, and cannot undo a restore of MySQL.
    repairButton.hidden = status !== "differs" || Boolean(unknown || restored);
  }

  /** @param {string} cause */
  function showUnknownStatus(cause) {
    updateChildren(statusElement, renderBadge(...STATUS_BADGES.unknown));
    updateChildren(detailsElement, `${capitalize(cause)}.`);
    repairButton.hidden = true;
  }

  async function runAudit() {
    if (auditButton.ariaBusy) return;
    auditButton.ariaBusy = "true";
    try {
      showAuditResult(await requestJSON("GET", `${context.path}/audit`));
    } catch (error) {
      showUnknownStatus(getErrorMessage(error));
    }
    auditButton.ariaBusy = null;
  }

  function confirmRepair() {
    return showDialog({
      title: "Rebuild Redis's copy of the sale?",
      description: "It is replayed from MySQL, and buyers are told to ask again meanwhile. No order changes.",
      confirmLabel: "Repair",
      isDestructive: true,
      onConfirm: async () => showAuditResult(await requestJSON("POST", `${context.path}/repair`)),
    });
  }

  const runAutomaticAudit = async () => context.live.sale.version <= MAX_AUTO_AUDIT_VERSION && void runAudit();
  updateChildren(detailsElement, "A sale of this size is audited when you ask.");
  void runAutomaticAudit();
  let wasAvailable = true;
  context.subscribe(({ sale, redis }) => {
    const isAvailable = !context.isStale && Boolean(redis || sale.archived);
    if (isAvailable === wasAvailable) return;
    wasAvailable = isAvailable;
    if (!isAvailable) showUnknownStatus(context.isStale ? "the sale cannot be read" : "Redis is unavailable");
    else if (sale.version > MAX_AUTO_AUDIT_VERSION) showUnknownStatus("no audit has run since the outage");
    else void runAudit();
  });
  void startPolling(context.signal, AUDIT_INTERVAL_MS, runAutomaticAudit);
  return h(
    "div",
    { id: "audit" },
    h("dt", {}, "Audit"),
    h("dd", {}, h("div", { class: "tools" }, statusElement, auditButton, repairButton), detailsElement),
  );
}
