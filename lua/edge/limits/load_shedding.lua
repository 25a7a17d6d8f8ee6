-- Computes the load-shedding tier from three ratios: downstream requests to capacity, a sale's backlog to
-- max_backlog, and a sale's standing queueing delay to QueueDelay.LIMIT_SECONDS.
local ffi = require("ffi")
local config = require("edge.lib.config").limits
local QueueDelay = require("edge.lib.queue_delay")
local shared_memory = require("edge.lib.shared_memory")

local get_time = shared_memory.get_time

-- Zero-based indexes into contract.tiers.
local NORMAL, SLOWED, ESSENTIAL, OVERLOADED = 0, 1, 2, 3

local load_shedding = { NORMAL = NORMAL, SLOWED = SLOWED, ESSENTIAL = ESSENTIAL, OVERLOADED = OVERLOADED }

local SAMPLES_PER_SECOND = 10
-- The fraction of the capacity at the start of a warm-up.
local INITIAL_FRACTION = 1 / 3
-- Result polls do not read a sale's backlog, so a value that is no longer updated must expire.
local BACKLOG_TTL_SECONDS = 2

local shared_state = shared_memory.allocate_array(ffi.typeof("struct { double request_count, warm_up_ends_at; }"), 1)
local samples, oldest_index = {}, 1
local delays_by_sale = {}

--- As of the last sample: the capacity and the offered load in requests per second, and the tier of their ratio.
load_shedding.capacity, load_shedding.request_rate, load_shedding.edge_tier = config.capacity, 0, NORMAL
load_shedding.is_warming_up = false

local function get_tier_for_ratio(ratio)
    return ratio < 0.5 and NORMAL or ratio < 0.8 and SLOWED or ratio < 1 and ESSENTIAL or OVERLOADED
end

local function take_sample()
    local now, request_count = get_time(), shared_state.request_count
    local oldest_sample = samples[oldest_index]
    local remaining_seconds = math.max(0, shared_state.warm_up_ends_at - now)
    load_shedding.is_warming_up = remaining_seconds > 0
    load_shedding.capacity = config.capacity
        * (load_shedding.is_warming_up and 1 - (1 - INITIAL_FRACTION) * remaining_seconds / config.warm_up_seconds or 1)
    load_shedding.request_rate =
        math.max(0, request_count - oldest_sample.request_count) / math.max(1, now - oldest_sample.time)
    load_shedding.edge_tier = get_tier_for_ratio(load_shedding.request_rate / load_shedding.capacity)
    delays_by_sale = QueueDelay.collect_standing_delays()
    oldest_sample.request_count, oldest_sample.time = request_count, now
    oldest_index = oldest_index % SAMPLES_PER_SECOND + 1
end

function load_shedding.start_sampling()
    for i = 1, SAMPLES_PER_SECOND do
        samples[i] = { request_count = shared_state.request_count, time = get_time() }
    end
    assert(ngx.timer.every(1 / SAMPLES_PER_SECOND, take_sample))
end

--- Counts a request that needs Redis or an intake, whether or not it is admitted.
function load_shedding.count_request()
    shared_state.request_count = shared_state.request_count + 1
end

--- Lowers the capacity of all workers to INITIAL_FRACTION. It returns to 100% linearly over warm_up_seconds.
function load_shedding.start_warm_up()
    shared_state.warm_up_ends_at = get_time() + config.warm_up_seconds
end

---@param sale table
---@param claim_count integer|nil claims that are not yet committed to the ledger
function load_shedding.record_backlog(sale, claim_count)
    sale.backlog, sale.backlog_expires_at = claim_count or 0, get_time() + BACKLOG_TTL_SECONDS
end

---@param sale table
---@return integer
function load_shedding.get_backlog(sale)
    return get_time() < (sale.backlog_expires_at or 0) and sale.backlog or 0
end

--- Returns this worker's longest standing queueing delay in seconds, or 0 if no queue is standing.
---@return number
function load_shedding.get_max_queue_delay()
    local max_seconds = 0
    for _, seconds in pairs(delays_by_sale) do
        max_seconds = math.max(max_seconds, seconds)
    end
    return max_seconds
end

--- Returns the highest of the tiers of the edge, the sale's backlog and the sale's queueing delay.
---@param sale table
---@return integer
function load_shedding.get_tier(sale)
    local delay_ratio = (delays_by_sale[sale] or 0) / QueueDelay.LIMIT_SECONDS
    local backlog_ratio = load_shedding.get_backlog(sale) / config.max_backlog
    return math.max(load_shedding.edge_tier, get_tier_for_ratio(math.max(backlog_ratio, delay_ratio)))
end

return load_shedding
