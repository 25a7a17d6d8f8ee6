/** @import { Dependencies, Process, Webhooks } from "../lib/types.js" */
import { showDialog } from "../components/dialog.js";
import {
  renderBadge,
  renderBanner,
  renderCaptionedText,
  renderCard,
  renderEmptyState,
  renderPageHeader,
  renderTable,
  renderTimestamp,
} from "../components/elements.js";
import {
  renderBreakerBadges,
  renderProcessBadges,
  renderTierBadges,
  renderUnknownBadge,
  renderWebhookBadge,
} from "../components/health-badges.js";
import { startPolling } from "../components/polling.js";
import { getJSON, sendWrite } from "../lib/api.js";
import { describeCapacityUsage } from "../lib/capacity.js";
import { h, renderButton, updateChildren } from "../lib/dom.js";
import { formatCount, formatLocalAndUTC } from "../lib/format.js";

const REFRESH_INTERVAL_MS = 2000;

/** @param {Webhooks} webhooks */
function renderWebhookFailures({ state, backlog, retrying, failing_since, failures: latestFailures }) {
  if (state === "off" && latestFailures.length === 0) {
    return renderEmptyState("No consumer is running with SECKILL_WEBHOOK_URL set.");
  }
  const backlogText = `Changes not tried yet: ${formatCount(backlog)}.`;
  if (latestFailures.length === 0) return renderEmptyState(`No message is failing. ${backlogText}`);
  const rows = latestFailures.map(({ sale, order, attempts, error, next_attempt_at }) => [
    renderCaptionedText(h("a", { href: `#/sales/${sale}/buyers/${order}` }, h("code", {}, order)), sale),
    error,
    attempts,
    renderTimestamp(next_attempt_at),
  ]);
  return [
    failing_since &&
      renderBanner(
        "bad",
        `Failing since ${formatLocalAndUTC(failing_since)}. ` +
          `Messages to be repeated: ${formatCount(retrying)}. ${backlogText}`,
      ),
    renderTable("Latest failures", ["Order", "Error", "#Attempts", "Next attempt"], rows),
  ];
}

function resumeWebhooks() {
  return showDialog({
    title: "Resume webhook delivery?",
    description: "The messages that are waiting are sent to the shop again.",
    confirmLabel: "Resume",
    onConfirm: () => sendWrite("POST", "/webhooks/resume"),
    successMessage: "Delivery is resumed.",
  });
}

/** @param {Webhooks} webhooks */
function renderSuspension({ disabled, paused_until }) {
  if (!disabled && !paused_until) return null;
  const text = disabled
    ? "The shop answered 410 Gone, so nothing is sent until you resume."
    : `The shop asked for a pause until ${formatLocalAndUTC(paused_until ?? "")}.`;
  return renderBanner(
    "warn",
    h("p", {}, text),
    renderButton("Resume", resumeWebhooks, { class: "small", id: "resume-webhooks" }),
  );
}

/** @param {Process} process */
function renderProcessRow(process) {
  const { role, host, version, started_at, clock_offset_ms, trouble: readinessError, edge } = process;
  return [
    renderCaptionedText(role, host),
    readinessError
      ? renderCaptionedText(renderBadge("Not ready", "bad"), readinessError)
      : renderBadge("Ready", "good"),
    edge ? renderTierBadges([process]) : "–",
    edge ? renderBreakerBadges([process]) : "–",
    edge ? renderCaptionedText(`${formatCount(Math.round(edge.load))}/s`, describeCapacityUsage(edge)) : "–",
    `${formatCount(clock_offset_ms)} ms`,
    version,
    renderTimestamp(started_at),
  ];
}

/** @param {Dependencies} dependencies */
function renderServers({ mysql, redis }) {
  const rows = Object.entries({ MySQL: mysql, Redis: redis }).map(([name, { available, error }]) => {
    return [name, available ? renderBadge("Available", "good") : renderBadge("Unavailable", "bad"), error];
  });
  return renderTable("Servers", ["Server", "State", "Error"], rows);
}

/** @param {AbortSignal} signal */
export async function renderSystemView(signal) {
  const [webhookStatus, webhookFailures, processStatus, processTable] = [
    h("div"),
    h("div", { class: "stack" }),
    h("div", { class: "tools" }),
    h("div"),
  ];
  const serverTable = h("div");
  const loadServers = async () => updateChildren(serverTable, renderServers(await getJSON("/dependencies")));
  const markServersUnknown = () =>
    updateChildren(serverTable, renderEmptyState("Unknown while the admin API does not answer."));
  const loadStatus = async () => {
    /** @type {[Webhooks, {processes: Process[]}]} */
    const [webhooks, { processes }] = await Promise.all([getJSON("/webhooks"), getJSON("/processes")]);
    updateChildren(webhookStatus, renderWebhookBadge(webhooks));
    updateChildren(webhookFailures, renderSuspension(webhooks), renderWebhookFailures(webhooks));
    updateChildren(processStatus, renderProcessBadges(processes));
    const rows = processes
      .toSorted((a, b) => `${a.role} ${a.started_at}`.localeCompare(`${b.role} ${b.started_at}`))
      .map(renderProcessRow);
    updateChildren(
      processTable,
      renderTable(
        "Processes",
        ["Role", "State", "Shedding tier", "Breakers", "#Load", "#Clock offset", "Version", "Started"],
        rows,
      ),
    );
  };
  const markStatusUnknown = () => {
    for (const status of [webhookStatus, processStatus]) updateChildren(status, renderUnknownBadge());
    for (const content of [webhookFailures, processTable]) {
      updateChildren(content, renderEmptyState("Unknown until the admin API can read MySQL."));
    }
  };
  /** @type {Dependencies} */
  const dependencies = await getJSON("/dependencies");
  updateChildren(serverTable, renderServers(dependencies));
  if (dependencies.mysql.available) await loadStatus();
  else markStatusUnknown();
  void startPolling(signal, REFRESH_INTERVAL_MS, loadServers, markServersUnknown);
  void startPolling(signal, REFRESH_INTERVAL_MS, loadStatus, markStatusUnknown);
  return [
    renderPageHeader("System", "What every sale depends on."),
    renderCard(
      "Servers",
      { description: "As the admin process sees them. RabbitMQ shows in the processes' state.", id: "servers" },
      serverTable,
    ),
    renderCard(
      "Processes",
      {
        toolbar: processStatus,
        description: "Those heard from in the last ten seconds. Clocks are held against MySQL's.",
        id: "processes",
      },
      processTable,
    ),
    renderCard(
      "Webhooks",
      {
        toolbar: webhookStatus,
        description: "A message that the shop does not accept is repeated until it does.",
        id: "webhooks",
      },
      webhookFailures,
    ),
  ];
}
