-- Reserves units in Redis, with one call of the reserve script for all queued requests of a sale.
local status_cache = require("edge.cache.status_cache")
local redis = require("edge.clients.redis")
local Batcher = require("edge.lib.batcher")
local BloomFilter = require("edge.lib.bloom_filter")
local config = require("edge.lib.config")
local crypto = require("edge.lib.crypto")
local redis_clock = require("edge.lib.redis_clock")
local load_shedding = require("edge.limits.load_shedding")
local claim_forwarder = require("edge.orders.claim_forwarder")
local rejection = require("edge.orders.rejection")
local order_log = require("edge.telemetry.order_log")

local new_table = require("table.new")

local reservation = {}

local RANDOM_BYTES = 10
local RANDOM_DIGITS = 2 * RANDOM_BYTES
-- The script has no effect if it starts later than this, because the edge has timed out by then.
local SCRIPT_TIMEOUT_MS = 1000
local CACHEABLE_ERROR_CODES = { all_held = true, sold_out = true, not_open = true, paused = true, closed = true }

--- Also assigns each request's id.
---@param requests OrderRequest[]
---@param sale table
---@return table
local function build_script_argument(requests, sale)
    local count = #requests
    local ids, buyers, hashes = new_table(count, 0), new_table(count, 0), new_table(count, 0)
    local items, quantities, coupons = new_table(count, 0), new_table(count, 0), new_table(count, 0)
    local time_hex = string.format("%012x", ngx.now() * 1000)
    local random_hex = crypto.generate_random_hex(count * RANDOM_BYTES)
    local optional_coupons
    for i = 1, count do
        local request = requests[i]
        request.id = time_hex .. (request.tags or random_hex:sub((i - 1) * RANDOM_DIGITS + 1, i * RANDOM_DIGITS))
        ids[i], buyers[i], hashes[i] = request.id, request.buyer, BloomFilter.hash_buyer(request.buyer)
        local fields = request.fields
        items[i], quantities[i], coupons[i] = request.selection, fields.quantity, fields.coupon
        if fields.coupon_optional then
            optional_coupons = optional_coupons or {}
            optional_coupons[request.id] = true
        end
    end
    return {
        sale = sale.id, max_backlog = config.limits.max_backlog, optional_coupons = optional_coupons,
        ids = ids, buyers = buyers, hashes = hashes, items = items, quantities = quantities, coupons = coupons,
    }
end

local function run_reserve_script(sale, argument)
    ngx.update_time()
    local sent_at = ngx.now()
    argument.deadline_ms = redis_clock.get_time_ms() + SCRIPT_TIMEOUT_MS
    local reply, may_have_run = redis.run_script("reserve", sale.id, argument)
    if reply and reply.now_ms then
        redis_clock.record_sample(reply.now_ms, sent_at)
    end
    if reply and reply.expired then
        -- The reply arrived before the timeout, so the estimate of Redis's clock was wrong.
        argument.deadline_ms = reply.now_ms + SCRIPT_TIMEOUT_MS
        return redis.run_script("reserve", sale.id, argument)
    end
    return reply, may_have_run
end

local function reserve_batch(requests, sale)
    local argument = build_script_argument(requests, sale)
    local reply, may_have_run = run_reserve_script(sale, argument)
    if not reply then
        return nil, may_have_run and "redis_outcome_unknown" or "redis_unavailable"
    end
    local results = reply.results
    if not results then
        return nil, "unavailable"
    end
    load_shedding.record_backlog(sale, reply.backlog)
    if reply.claims then
        claim_forwarder.enqueue_message(reply.claims)
    end
    local accepted_hashes, has_cacheable_error = {}, false
    for i, result in ipairs(results) do
        if result == "queued" then
            accepted_hashes[#accepted_hashes + 1] = argument.hashes[i]
            order_log.record_claim(sale, argument.ids[i])
        elseif not has_cacheable_error then
            has_cacheable_error = CACHEABLE_ERROR_CODES[rejection.parse_result(result)] or false
        end
    end
    status_cache.record_reservations(sale, accepted_hashes, has_cacheable_error)
    return results
end

local BATCHER_OPTIONS = { run_batch = reserve_batch, max_jobs = 500, max_batches = 40 }

--- Returns the reserve script's result for the request. error_code is a key of contract.problems,
--- "redis_unavailable", or "redis_outcome_unknown" if the script may have run.
---@param sale table
---@param request OrderRequest
---@return string|nil result, string|nil error_code
function reservation.reserve_units(sale, request)
    sale.reservation_batcher = sale.reservation_batcher or Batcher.new(BATCHER_OPTIONS, sale)
    return sale.reservation_batcher:submit_job(request)
end

return reservation
