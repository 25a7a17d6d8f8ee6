// The layout of a sale's tabs: header, controls, banners and the shared SaleContext.
/** @import { LiveSale, SaleContext } from "../lib/types.js" */
import { renderBadge, renderBanner, renderSaleBadge } from "../components/elements.js";
import { startPolling } from "../components/polling.js";
import { getOpenRestores, renderRestoreBanner } from "../components/restores.js";
import { renderDrawBanner, renderExtensionBanner, renderSaleControls } from "../components/sale-controls.js";
import { encodePath, getJSON } from "../lib/api.js";
import { h, renderNavLinks, updateChildren } from "../lib/dom.js";
import { formatDuration, formatLocalAndUTC } from "../lib/format.js";
import { getInvitationWarning } from "../lib/warnings.js";
import { renderBuyersTab } from "./buyers.js";
import { renderCouponsTab } from "./coupons.js";
import { renderEditTab } from "./editor.js";
import { hasInvitations, renderInvitationsTab } from "./lists.js";
import { renderLiveTab } from "./live.js";
import { renderReportTab } from "./report.js";

const WARNINGS_REFRESH_MS = 3000;

/** @type {[name: string, label: string, tab: (screen: SaleContext, argument?: string) => Promise<Node[]>][]} */
const TABS = [
  ["live", "Live", renderLiveTab],
  ["buyers", "Buyers", renderBuyersTab],
  ["coupons", "Coupons", renderCouponsTab],
  ["invitations", "Invitations", renderInvitationsTab],
  ["report", "Report", renderReportTab],
  ["edit", "Edit", renderEditTab],
];

/**
 * @param {AbortSignal} signal
 * @param {string} id
 */
async function createSaleContext(signal, id) {
  const path = encodePath`/sales/${id}`;
  /** @type {((live: LiveSale) => void)[]} */
  const listeners = [];
  /** @type {SaleContext} */
  const context = {
    path,
    signal,
    live: await getJSON(`${path}/live`),
    isStale: false,
    subscribe(listener) {
      listeners.push(listener);
      listener(context.live);
    },
    async refresh() {
      /** @type {LiveSale} */
      const live = await getJSON(`${path}/live`);
      // Discard an out-of-order response: a poll sent before a write can complete after it.
      if (live.sale.revision < context.live.sale.revision) return;
      context.live = live;
      notifyListeners(false);
    },
  };
  /** @param {boolean} isStale */
  function notifyListeners(isStale) {
    context.isStale = isStale;
    for (const listener of listeners) listener(context.live);
  }
  void startPolling(signal, 1000, context.refresh, () => notifyListeners(true));
  return context;
}

/** @param {LiveSale} live */
function describeSchedule({ sale, now }) {
  const [verb, transitionTimestamp] =
    Date.parse(now) < Date.parse(sale.opens_at) ? ["Opens", sale.opens_at] : ["Closes", sale.closes_at];
  const remainingMs = Math.ceil((Date.parse(transitionTimestamp) - Date.parse(now)) / 1000) * 1000;
  if (sale.state === "closed") {
    return remainingMs > 0 ? "Closed by an operator" : `Closed on ${formatLocalAndUTC(transitionTimestamp)}`;
  }
  return `${verb} in ${formatDuration(remainingMs)}, on ${formatLocalAndUTC(transitionTimestamp)}`;
}

/**
 * @param {AbortSignal} signal
 * @param {string} id
 * @param {string} [tabName]
 * @param {string} [tabArgument]
 */
export async function renderSaleView(signal, id, tabName, tabArgument) {
  const context = await createSaleContext(signal, id);
  const [activeTabName, , renderTab] = TABS.find((candidate) => candidate[0] === tabName) ?? TABS[0];
  const [title, description, banners] = [
    h("div", { class: "title" }),
    h("p", { class: "muted" }),
    h("div", { class: "banners" }),
  ];
  let hasInvitedBuyers = false;
  const loadWarnings = async () => {
    hasInvitedBuyers = await hasInvitations(context.path);
    context.restore = (await getOpenRestores()).find((restore) => restore.sale === id);
  };
  await loadWarnings();
  void startPolling(signal, WARNINGS_REFRESH_MS, loadWarnings);
  context.subscribe((live) => {
    const { sale } = live;
    const invitationWarning = sale.state !== "closed" && getInvitationWarning(sale.invite_only, hasInvitedBuyers);
    updateChildren(
      title,
      h("h1", {}, sale.title),
      renderSaleBadge(sale, Date.parse(live.now)),
      sale.test && renderBadge("Test", "warn"),
    );
    updateChildren(description, h("code", {}, `/s/${sale.id}`), ` · ${describeSchedule(live)}`);
    updateChildren(
      banners,
      context.restore && renderRestoreBanner(context.restore),
      sale.notice && renderBanner("info", h("p", {}, h("b", {}, "Buyers see this notice: "), sale.notice)),
      invitationWarning && renderBanner("warn", invitationWarning),
      renderExtensionBanner(context),
      renderDrawBanner(context),
    );
  });
  const tabs = renderNavLinks(
    TABS.map(([target, label]) => [`#/sales/${id}/${target}`, label]),
    `#/sales/${id}/${activeTabName}`,
  );
  return [
    h("div", { class: "page-head" }, h("div", {}, title, description), renderSaleControls(context)),
    h("nav", { class: "tabs", "aria-label": "This sale" }, tabs),
    banners,
    ...(await renderTab(context, tabArgument)),
  ];
}
