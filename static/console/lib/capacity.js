/** @import { EdgeStatus } from "./types.js" */
import { formatPercent } from "./format.js";

// The capacity that the edge role reports if SECKILL_EDGE_CAPACITY is unset. It exceeds a worker's real throughput.
const DEFAULT_CAPACITY_PER_WORKER = 200_000;
// During a warm-up, the reported capacity starts at this fraction of the full value.
const INITIAL_WARM_UP_FRACTION = 1 / 3;

/**
 * Returns `load` as a percentage of `capacity`, or "" if `capacity` is too high to limit the load.
 * @param {EdgeStatus} edge
 */
export function describeCapacityUsage({ load, capacity, workers, warming_up }) {
  const minDefaultCapacity = DEFAULT_CAPACITY_PER_WORKER * workers * (warming_up ? INITIAL_WARM_UP_FRACTION : 1);
  return capacity < Math.floor(minDefaultCapacity) ? `${formatPercent(load, capacity)} of capacity` : "";
}
