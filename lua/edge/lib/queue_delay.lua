-- Measures how long a Batcher's requests wait for their result, and detects a standing queue, as CoDel does:
-- a burst or a stall delays some batches, but only overload delays every batch for a sustained period.
-- The delay includes this worker's event loop and the server's own queue, because the reply waits in both.
local get_time = require("edge.lib.shared_memory").get_time

---@class QueueDelay
---@field owner table|nil the Batcher's context
---@field delay_seconds number of the last batch
---@field run_seconds number moving average of one batch's run
local QueueDelay = {}
QueueDelay.__index = QueueDelay

--- The delay that corresponds to a load ratio of 100%.
QueueDelay.LIMIT_SECONDS = 1

-- A queue is standing once MIN_BATCHES in a row, over MIN_DURATION_SECONDS, have exceeded THRESHOLD_SECONDS.
-- MIN_BATCHES is more than the batches that one hung server delays before its breaker opens.
local THRESHOLD_SECONDS, MIN_BATCHES, MIN_DURATION_SECONDS = QueueDelay.LIMIT_SECONDS / 2, 4, 1.5
-- A measurement expires when no batch has succeeded for this long.
local TTL_SECONDS = 3
local SMOOTHING_FACTOR = 0.25

---@type table<QueueDelay, true>
local standing_queues = {}

---@param owner table|nil
---@return QueueDelay
function QueueDelay.new(owner)
    return setmetatable({
        owner = owner, delay_seconds = 0, run_seconds = 0, slow_batch_count = 0, slow_since = 0, expires_at = 0,
    }, QueueDelay)
end

--- Records a batch that has just succeeded. Failures are handled by the circuit breakers.
---@param created_at number when its first job was enqueued
---@param started_at number when its run began
function QueueDelay:record_batch(created_at, started_at)
    local now = get_time()
    if now - created_at < THRESHOLD_SECONDS or not self.owner then
        self.slow_batch_count, standing_queues[self] = 0, nil
        return
    end
    if self.slow_batch_count == 0 or now >= self.expires_at then
        self.slow_batch_count, self.slow_since, self.run_seconds = 0, now, now - started_at
    end
    self.slow_batch_count = self.slow_batch_count + 1
    self.delay_seconds, self.expires_at = now - created_at, now + TTL_SECONDS
    self.run_seconds = self.run_seconds + SMOOTHING_FACTOR * (now - started_at - self.run_seconds)
    local is_standing = self.slow_batch_count >= MIN_BATCHES and now - self.slow_since >= MIN_DURATION_SECONDS
    standing_queues[self] = is_standing or nil
end

--- Returns how many batches may wait: under a standing queue, those that can start within LIMIT_SECONDS.
---@param max_batches integer the Batcher's fixed bound
---@return integer
function QueueDelay:get_batch_limit(max_batches)
    if not standing_queues[self] then
        return max_batches
    end
    return math.min(max_batches, math.max(1, math.floor(QueueDelay.LIMIT_SECONDS / self.run_seconds)))
end

local NO_DELAYS = {}

--- Drops expired measurements, and returns the longest standing delay of each owner, in seconds.
---@return table<table, number>
function QueueDelay.collect_standing_delays()
    local delays = next(standing_queues) and {} or NO_DELAYS
    for queue_delay in pairs(standing_queues) do
        if get_time() < queue_delay.expires_at then
            delays[queue_delay.owner] = math.max(delays[queue_delay.owner] or 0, queue_delay.delay_seconds)
        else
            standing_queues[queue_delay] = nil
        end
    end
    return delays
end

return QueueDelay
