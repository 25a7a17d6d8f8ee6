// Converts between instants and datetime-local input values, in the browser's time zone.

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;

/** @param {Date} instant */
export function toLocalInput(instant) {
  return new Date(instant.getTime() - instant.getTimezoneOffset() * MINUTE_MS).toISOString().slice(0, 19);
}

/**
 * Returns the instants with the local time `value`, in ascending order: none if a UTC offset transition skips
 * that time, and two if a transition repeats it.
 * @param {string} value Such as "2027-03-28T02:30".
 */
export function findInstants(value) {
  const wallClockMs = Date.parse(`${value}Z`);
  const offsets = new Set([-DAY_MS, DAY_MS].map((shiftMs) => new Date(wallClockMs + shiftMs).getTimezoneOffset()));
  return [...offsets].flatMap((offset) => {
    const instant = new Date(wallClockMs + offset * MINUTE_MS);
    return instant.getTimezoneOffset() === offset ? instant.toISOString() : [];
  });
}
