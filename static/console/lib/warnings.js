// The conditions and texts of warnings.
/** @import { Dependencies } from "./types.js" */

const DAY_MS = 86_400_000;

/**
 * @param {boolean} isInviteOnly
 * @param {boolean} hasInvitations
 * @returns {string} Empty if `isInviteOnly` equals `hasInvitations`.
 */
export function getInvitationWarning(isInviteOnly, hasInvitations) {
  if (isInviteOnly === hasInvitations) return "";
  return isInviteOnly
    ? "The sale is by invitation only and its list of invitations is empty, so nobody can order."
    : "The sale has invitations but is not by invitation only, so everybody can order.";
}

/**
 * Reports whether a hold's new deadline is more than 24 hours after now.
 * @param {string} deadline
 * @param {string} now
 */
export function isLongExtension(deadline, now) {
  return Date.parse(deadline) - Date.parse(now) > DAY_MS;
}

/**
 * Returns a sentence that lists the unavailable dependencies.
 * @param {Dependencies | undefined} dependencies Undefined while the admin API itself does not respond.
 * @returns {string} Empty if no dependency is known to be unavailable.
 */
export function describeOutage(dependencies) {
  if (!dependencies) return "";
  const { mysql, redis } = dependencies;
  if (!mysql.available) return redis.available ? "MySQL is unavailable" : "MySQL and Redis are unavailable";
  return redis.available ? "" : "Redis is unavailable";
}
