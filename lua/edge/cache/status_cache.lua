-- This worker's cache of each sale's public status and of the error codes for buyers who have no order.
-- Only the requests that it can serve trigger a refresh, so a sale with stock or without traffic costs nothing.
local catalog = require("edge.cache.catalog")
local projection_lag = require("edge.cache.projection_lag")
local intake = require("edge.clients.intake")
local redis = require("edge.clients.redis")
local Batcher = require("edge.lib.batcher")
local BloomFilter = require("edge.lib.bloom_filter")
local json = require("edge.lib.json")
local redis_clock = require("edge.lib.redis_clock")
local load_shedding = require("edge.limits.load_shedding")
local poll_interval = require("edge.limits.poll_interval")

local get_time = ngx.now

local status_cache = {}

-- An entry is valid for TTL_SECONDS, and is refreshed in the background well before it expires.
-- An entry from the ledger is refreshed less often.
local TTL_SECONDS, REFRESH_INTERVAL_SECONDS, LEDGER_REFRESH_INTERVAL_SECONDS = 0.5, 0.1, 0.4

-- The codes that the state of the sale causes, and not an item.
local SALE_ERROR_CODES = { not_open = true, paused = true, closed = true }
local NO_ERROR_CODES = {}
local EMPTY_ENTRY = { expires_at = 0, refresh_at = 0, error_codes = NO_ERROR_CODES }

local function refresh_entry(_, sale)
    local cache = sale.status_cache
    ngx.update_time()
    local sent_at, interval_seconds = get_time(), REFRESH_INTERVAL_SECONDS
    local reply = not sale.archived and redis.run_script("status", sale.id, cache.buyer_filter:get_log_cursor())
    if reply and not reply.stale and not projection_lag.is_stalled(sale.id, reply.cursor, reply.status.revision) then
        redis_clock.record_sample(reply.now_ms, sent_at)
    else
        cache.entry.error_codes = NO_ERROR_CODES
        local code
        sent_at, interval_seconds = get_time(), LEDGER_REFRESH_INTERVAL_SECONDS
        reply, code = intake.send_request("GET", "/v1/sales/" .. sale.id .. "/status")
        if not reply then
            return nil, code
        end
    end
    if reply.status.revision > sale.revision then
        catalog.wait_for_refresh()
    end
    load_shedding.record_backlog(sale, reply.backlog)
    reply.status.poll_after_ms = poll_interval.get_interval_ms(sale, "status")
    -- The error codes are valid only with a filter that is complete as of the same script call.
    cache.entry = {
        error_codes = reply.log and cache.buyer_filter:apply_log(reply.log) and reply.error_codes or NO_ERROR_CODES,
        presale_error_codes = reply.presale_refusals or NO_ERROR_CODES,
        body = json.encode(reply.status),
        refresh_at = sent_at + interval_seconds,
        expires_at = sent_at + math.min(TTL_SECONDS, (reply.ttl_ms or math.huge) / 1000),
    }
    return {}
end

local REFRESHER_OPTIONS = { run_batch = refresh_entry, max_jobs = 20000, max_batches = 1, delay_seconds = 0.01 }

local function get_cache(sale)
    sale.status_cache = sale.status_cache or {
        entry = EMPTY_ENTRY, buyer_filter = BloomFilter.new(), refresher = Batcher.new(REFRESHER_OPTIONS, sale),
    }
    return sale.status_cache
end

--- Returns the entry, or false if it has expired, and triggers a refresh if one is due.
local function get_valid_entry(cache)
    local entry, now = cache.entry, get_time()
    if now >= entry.refresh_at or now >= entry.expires_at then
        cache.refresher:trigger_batch()
    end
    return now < entry.expires_at and entry
end

--- A member of an open presale has that presale's error codes, which do not include not_open.
local function select_error_codes(entry, presale_ids)
    if presale_ids then
        for _, id in ipairs(presale_ids) do
            if entry.presale_error_codes[id] then
                return entry.presale_error_codes[id]
            end
        end
    end
    return entry.error_codes
end

local function find_cart_error(error_codes, line_items)
    for i = 1, #line_items do
        local item = line_items[i].item
        if error_codes[item] then
            return error_codes[item], item
        end
    end
end

--- A cart is rejected if any of its items is, and a request with choices if all of them are.
local function find_error(error_codes, fields)
    if fields.item then
        return error_codes[fields.item], fields.item
    elseif fields.choices then
        for _, line_items in ipairs(fields.choices) do
            if not find_cart_error(error_codes, line_items) then
                return nil
            end
        end
    end
    return find_cart_error(error_codes, fields.line_items)
end

--- Returns an error code with which Redis would reject this purchase, or nil if the request must go to Redis.
---@param sale table
---@param fields OrderFields
---@param buyer string
---@param presale_ids string[]|nil the presales of which the buyer is a member
---@return string|nil error_code, string|nil item
function status_cache.check_purchase(sale, fields, buyer, presale_ids)
    if sale.archived then
        return "closed"
    end
    local cache = get_cache(sale)
    local entry = cache.entry.error_codes ~= NO_ERROR_CODES and get_valid_entry(cache)
    if not entry then
        return nil
    end
    local code, item = find_error(select_error_codes(entry, presale_ids), fields)
    if code and not cache.buyer_filter:may_contain(BloomFilter.hash_buyer(buyer)) then
        return code, not SALE_ERROR_CODES[code] and item or nil
    end
end

--- Applies the results of the reserve script without waiting for the next refresh. Requires a prior check_purchase.
---@param sale table
---@param buyer_hashes integer[] of the buyers who now have an order
---@param has_cacheable_error boolean whether the script returned an error code that check_purchase can return
function status_cache.record_reservations(sale, buyer_hashes, has_cacheable_error)
    local cache = sale.status_cache
    for _, hash in ipairs(buyer_hashes) do
        cache.buyer_filter:add_hash(hash)
    end
    if has_cacheable_error and cache.entry.error_codes == NO_ERROR_CODES then
        cache.refresher:trigger_batch()
    end
end

--- Returns the sale's public status as JSON.
---@param sale table
---@return string|nil body, string|nil error_code
function status_cache.get_status_body(sale)
    local cache = get_cache(sale)
    local entry = get_valid_entry(cache)
    if entry then
        return entry.body
    end
    local _, code = cache.refresher:submit_job(true)
    return not code and cache.entry.body or nil, code
end

return status_cache
