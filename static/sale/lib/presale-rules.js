// Pure functions of a sale's presales.
/** @import { PresaleAccess, PresaleStatus } from "./types.js" */

/**
 * Returns the buyer's relation to the presales before the general opening, and the earliest opening that applies.
 * @param {PresaleStatus[]} presales
 * @param {string[] | null} memberIDs The buyer's presales, or null if no buyer is signed in.
 * @param {number} nowMs
 * @returns {PresaleAccess}
 */
export function getPresaleAccess(presales, memberIDs, nowMs) {
  const candidates = presales.filter(({ id }) => memberIDs?.includes(id) ?? true);
  const openings = candidates.flatMap(({ state, opens_at }) => (state === "full" ? [] : Date.parse(opens_at)));
  const opensAtMs = Math.min(...openings);
  if (!presales.length) return { kind: "", opensAtMs };
  if (!candidates.length) return { kind: "nonMember", opensAtMs };
  if (!openings.length) return { kind: "full", opensAtMs };
  if (!memberIDs) return { kind: "signIn", opensAtMs };
  return { kind: nowMs >= opensAtMs ? "open" : "scheduled", opensAtMs };
}
