-- This worker's cache of recent results. It is used only from tier ESSENTIAL.
local lrucache = require("resty.lrucache")
local record = require("shared.record")
local load_shedding = require("edge.limits.load_shedding")

local result_cache = {}

local MAX_ENTRIES, TTL_SECONDS = 20000, 2

local cache = assert(lrucache.new(MAX_ENTRIES))

-- The key is unambiguous, because a sale id cannot contain a space.
local function build_key(sale, buyer)
    return sale.id .. " " .. buyer
end

--- Returns the cached response body, or nil on a miss or below tier ESSENTIAL.
---@param sale table
---@param buyer string
---@param order_id string|nil if set, the cached result must be of this order
---@return string|nil
function result_cache.get_result(sale, buyer, order_id)
    local result = load_shedding.get_tier(sale) >= load_shedding.ESSENTIAL and cache:get(build_key(sale, buyer))
    return result and (not order_id or order_id == result.order_id) and result.body or nil
end

--- Stores only open orders. A stale "none" or "expired" would stop the polling of a buyer who has a newer order.
---@param sale table
---@param buyer string
---@param entry string
---@param body string
function result_cache.store_result(sale, buyer, entry, body)
    if load_shedding.get_tier(sale) >= load_shedding.ESSENTIAL and record.OPEN_STATES[record.get_state(entry)] then
        cache:set(build_key(sale, buyer), { order_id = entry:sub(1, record.ID_LENGTH), body = body }, TTL_SECONDS)
    end
end

return result_cache
