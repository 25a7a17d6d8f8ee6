-- Admission control: a leaky bucket that limits the requests that need Redis or an intake to the edge's capacity.
-- A short burst is delayed, and a request that would wait longer than its limit is rejected immediately.
local ffi = require("ffi")
local shared_memory = require("edge.lib.shared_memory")
local load_shedding = require("edge.limits.load_shedding")
local rate_limit = require("edge.limits.rate_limit")
local TokenBuckets = require("edge.limits.token_buckets")

local max, get_time_for_comparison = math.max, shared_memory.get_time_for_comparison

local admission = { PURCHASE = "purchase", READ = "read" }

-- BURST_SECONDS of capacity are admitted without delay. Further requests wait for at most MAX_WAIT_SECONDS.
local BURST_SECONDS, MAX_WAIT_SECONDS = 0.05, 0.08
-- Each sale's purchases, and each sale's reads, have a reserved fraction of the capacity. Its wait limit is higher,
-- so it is always admitted, and a busy sale starves neither another sale nor its own result polls.
local RESERVED_FRACTION, RESERVED_BURST_SECONDS, RESERVED_MAX_WAIT_SECONDS = 0.1, 0.25, 0.16
-- Applies from tier SLOWED. It lowers the rate of every client that waits for a response before its next request.
local MIN_DELAY_SECONDS = 0.02
local TIMER_RESOLUTION_SECONDS = 0.001

local leaky_bucket = shared_memory.allocate_array(ffi.typeof("struct { double empty_at; }"), 1)
local reserved_buckets = TokenBuckets.new(2 ^ 12)
local reserved_policy = { per_second = 0, burst_seconds = RESERVED_BURST_SECONDS }

local function take_reserved_token(sale, request_type)
    reserved_policy.per_second = RESERVED_FRACTION * load_shedding.capacity
    return not reserved_buckets:take_token(request_type .. sale.id, reserved_policy)
end

--- Applies the address rate limit, then sleeps until the request is admitted. A rejection returns without delay.
---@param sale table
---@param buyer string
---@param request_type string PURCHASE or READ
---@return string|nil error_code, string|nil detail, integer|nil retry_seconds
function admission.admit_request(sale, buyer, request_type)
    local code, detail, retry_seconds = rate_limit.check_address_rate(buyer)
    if code then
        return code, detail, retry_seconds
    end
    load_shedding.count_request()
    local tier, admit_at = load_shedding.get_tier(sale), leaky_bucket.empty_at - BURST_SECONDS
    local now = get_time_for_comparison(admit_at)
    local wait_seconds = admit_at - now
    local max_wait_seconds =
        (request_type == admission.PURCHASE or tier < load_shedding.ESSENTIAL) and MAX_WAIT_SECONDS or 0
    if wait_seconds > max_wait_seconds
        and (wait_seconds > RESERVED_MAX_WAIT_SECONDS or not take_reserved_token(sale, request_type)) then
        return "overloaded"
    end
    leaky_bucket.empty_at = max(leaky_bucket.empty_at, now) + 1 / load_shedding.capacity
    wait_seconds = max(wait_seconds, tier >= load_shedding.SLOWED and MIN_DELAY_SECONDS or 0)
    if wait_seconds >= TIMER_RESOLUTION_SECONDS then
        ngx.sleep(wait_seconds)
    end
end

return admission
