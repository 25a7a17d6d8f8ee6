-- Groups the jobs that arrive while the previous batch is running. A job on an idle batcher runs without delay.
local semaphore = require("ngx.semaphore")
local QueueDelay = require("edge.lib.queue_delay")
local get_time = require("edge.lib.shared_memory").get_time

---@class Batcher
---@field queue table[] batches that have not started, oldest first
---@field open_batch table|false the queued batch that still accepts jobs
---@field heartbeat_at number|false when the timer last made progress, or false if no timer is running
local Batcher = {}
Batcher.__index = Batcher

-- After this timeout, submit_job returns "unavailable": the job's outcome is unknown.
local SUBMIT_TIMEOUT_SECONDS = 5
-- A timer frees its memory only when it ends.
local MAX_BATCHES_PER_TIMER = 200
-- nginx drops a timer silently when it is out of connections, so a timer without a heartbeat is replaced.
local HEARTBEAT_TIMEOUT_SECONDS = 10

---@class BatcherOptions
---@field run_batch fun(jobs: any[], context: any): any[]|nil, string|nil returns one result per job, or an error code
---@field max_jobs integer per batch
---@field max_batches integer in the queue
---@field delay_seconds number|nil after each batch, to limit the rate of downstream calls

---@param options BatcherOptions
---@param context any passed to run_batch. If it is a sale, this batcher's queueing delay counts toward its tier
---@return Batcher
function Batcher.new(options, context)
    return setmetatable({
        options = options, context = context, queue = {}, open_batch = false, heartbeat_at = false,
        queue_delay = QueueDelay.new(context),
    }, Batcher)
end

--- Rejects, without running them, the newest batches above the limit that the measured queueing delay sets.
---@param self Batcher
local function shed_excess_batches(self)
    for _ = self.queue_delay:get_batch_limit(self.options.max_batches) + 1, #self.queue do
        local batch = table.remove(self.queue)
        self.open_batch, batch.error_code = false, "overloaded"
        batch.completion:post(#batch.jobs)
    end
end

local start_timer

---@param self Batcher
local function drain_queue(_, self)
    local options = self.options
    for _ = 1, MAX_BATCHES_PER_TIMER do
        local batch = table.remove(self.queue, 1)
        if not batch then
            self.heartbeat_at = false
            return
        end
        self.open_batch, self.heartbeat_at = self.open_batch ~= batch and self.open_batch, ngx.now()
        local started_at = get_time()
        local ok, results, error_code = xpcall(options.run_batch, debug.traceback, batch.jobs, self.context)
        if ok then
            batch.results, batch.error_code = results, error_code
        else
            ngx.log(ngx.ERR, results)
        end
        batch.completion:post(#batch.jobs)
        if batch.results then
            self.queue_delay:record_batch(batch.created_at, started_at)
            shed_excess_batches(self)
        end
        if options.delay_seconds then
            ngx.sleep(options.delay_seconds)
        end
    end
    start_timer(self)
end

---@param self Batcher
function start_timer(self)
    self.heartbeat_at = ngx.timer.at(0, drain_queue, self) and ngx.now() or false
end

--- Adds a job without waiting for its result. Returns nil if the queue is full.
---@param job any
---@return table|nil batch, integer|nil index
function Batcher:enqueue_job(job)
    local batch = self.open_batch
    if not batch and #self.queue < self.queue_delay:get_batch_limit(self.options.max_batches) then
        batch = { jobs = {}, size = 0, completion = semaphore.new(), created_at = get_time() }
        self.queue[#self.queue + 1] = batch
    end
    if not self.heartbeat_at or ngx.now() - self.heartbeat_at > HEARTBEAT_TIMEOUT_SECONDS then
        start_timer(self)
    end
    if not batch then
        return nil
    end
    local index = batch.size + 1
    batch.jobs[index], batch.size = job, index
    self.open_batch = index < self.options.max_jobs and batch
    return batch, index
end

--- Starts a batch unless one is queued or running.
function Batcher:trigger_batch()
    if not self.heartbeat_at or ngx.now() - self.heartbeat_at > HEARTBEAT_TIMEOUT_SECONDS then
        self:enqueue_job(true)
    end
end

--- Adds a job to a batch that starts after this call, and waits for its result.
---@param job any
---@return any result, string|nil error_code
function Batcher:submit_job(job)
    local batch, index = self:enqueue_job(job)
    if not batch then
        return nil, "overloaded"
    end
    batch.completion:wait(SUBMIT_TIMEOUT_SECONDS)
    if not batch.results then
        return nil, batch.error_code or "unavailable"
    end
    return batch.results[index]
end

return Batcher
