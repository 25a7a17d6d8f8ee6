// Status badges for processes, Redis and webhooks.
/** @import { Variant } from "./elements.js" */
/** @import { LiveSale, Process, Webhooks } from "../lib/types.js" */
import { capitalize } from "../lib/code-descriptions.js";
import { formatCount } from "../lib/format.js";
import { renderBadge } from "./elements.js";

const TIERS = ["normal", "slowed", "essential", "overloaded"];
const ROLES = ["edge", "intake", "consumer"];

export function renderUnknownBadge() {
  return renderBadge("Unknown", "plain");
}

/** @param {Process[]} processes */
function getEdges(processes) {
  return processes.flatMap((process) => process.edge ?? []);
}

/**
 * Returns badges for the highest load-shedding tier among the edges.
 * @param {Process[]} processes
 */
export function renderTierBadges(processes) {
  const edges = getEdges(processes);
  if (edges.length === 0) return [renderUnknownBadge()];
  const tierIndex = Math.max(...edges.map((edge) => TIERS.indexOf(edge.tier)));
  /** @type {Variant[]} */
  const variants = ["good", "warn", "warn", "bad"];
  return [
    renderBadge(capitalize(TIERS[tierIndex]), variants[tierIndex]),
    edges.some((edge) => edge.warming_up) && renderBadge("Warming up", "info"),
  ];
}

/** @param {Process[]} processes */
export function renderBreakerBadges(processes) {
  const edges = getEdges(processes);
  const openBreakers = [...new Set(edges.flatMap((edge) => edge.open_breakers ?? []))];
  if (edges.length === 0) return [renderUnknownBadge()];
  return openBreakers.length > 0
    ? openBreakers.map((name) => renderBadge(`Open: ${name}`, "bad"))
    : [renderBadge("All closed", "good")];
}

/** @param {Process[]} processes */
export function renderProcessBadges(processes) {
  const missingRoles = ROLES.filter((role) => !processes.some((process) => process.role === role));
  const notReadyCount = processes.filter((process) => process.trouble).length;
  if (missingRoles.length + notReadyCount === 0) return [renderBadge(`${processes.length} ready`, "good")];
  return [
    ...missingRoles.map((role) => renderBadge(`No ${role}`, "bad")),
    notReadyCount > 0 && renderBadge(`${notReadyCount} not ready`, "bad"),
  ];
}

/** @param {LiveSale} live */
export function renderRedisBadge({ sale, redis }) {
  if (sale.archived) return renderBadge("Archived", "plain");
  if (!redis) return renderBadge("Unavailable", "bad");
  return redis.ready
    ? renderBadge("Current", "good")
    : renderBadge(`Catching up: ${formatCount(redis.behind)} behind`, "warn");
}

/** @param {Webhooks} webhooks */
export function renderWebhookBadge({ state, retrying, disabled }) {
  if (disabled) return renderBadge("Disabled", "bad");
  if (state === "failing") return renderBadge(`${formatCount(retrying)} failing`, "bad");
  return state === "ok" ? renderBadge("Delivering", "good") : renderBadge("Off", "plain");
}
