-- A waitlist is a bitmap with one set bit for the sequence number of each waiting order, so a position is a BITCOUNT.
-- There is one waitlist for each item's own stock, one for each group of orders that need the same other set of quotas,
-- and one for the checkout. Groups come and go, so an empty bitmap is deleted, and a set lists the names of the others.
local wire = require("contract.wire")

local waitlist = {}

-- The time constant of the exponentially decaying count of promotions.
local TIME_CONSTANT_MS = 60000
-- Below either minimum, wait_seconds is not estimated.
local MIN_PROMOTIONS, MIN_WINDOW_MS = 3, 2000

---@param name string an item id, the contract's group_line_prefix and a group's key, or its checkout_line
---@return string
function waitlist.get_key(name)
    return KEYS[1] .. wire.keys.line .. name
end

local function get_index_key()
    return KEYS[1] .. wire.keys.line_index
end

--- Lists a waitlist in the index after a change of its bits, or deletes it if it is empty.
---@param name string
function waitlist.update_index(name)
    if redis.call("BITPOS", waitlist.get_key(name), 1) >= 0 then
        redis.call("SADD", get_index_key(), name)
        return
    end
    redis.call("DEL", waitlist.get_key(name))
    redis.call("SREM", get_index_key(), name)
    if string.sub(name, 1, 1) == wire.group_line_prefix then
        redis.call("HDEL", KEYS[1], "pace:" .. name)
    end
end

---@return table<string, integer> order_counts by waitlist name
function waitlist.count_orders()
    local order_counts = {}
    for _, name in ipairs(redis.call("SMEMBERS", get_index_key())) do
        order_counts[name] = redis.call("BITCOUNT", waitlist.get_key(name))
    end
    return order_counts
end

--- Deletes every waitlist.
---@param expected_names string[] are deleted even if the index lacks them
function waitlist.delete_all(expected_names)
    for _, names in ipairs({ expected_names, redis.call("SMEMBERS", get_index_key()), { wire.checkout_line } }) do
        for _, name in ipairs(names) do
            redis.call("DEL", waitlist.get_key(name))
        end
    end
    redis.call("DEL", get_index_key())
end

--- Returns the stored rate, decayed to now_ms: moves is the promotion count at the time at, measured from since.
local function read_promotion_rate(name, now_ms)
    local rate_json = redis.call("HGET", KEYS[1], "pace:" .. name)
    local rate = rate_json and cjson.decode(rate_json) or { moves = 0, at = now_ms }
    rate.moves, rate.at = rate.moves * math.exp(math.min(0, rate.at - now_ms) / TIME_CONSTANT_MS), now_ms
    if rate.moves < 1 / 2 then
        rate.since = now_ms
    end
    return rate
end

--- Records that promotion_count orders have left the waitlist and are still open.
---@param name string
---@param promotion_count integer
---@param now_ms integer
function waitlist.record_promotions(name, promotion_count, now_ms)
    local rate = read_promotion_rate(name, now_ms)
    rate.moves = rate.moves + promotion_count
    redis.call("HSET", KEYS[1], "pace:" .. name, cjson.encode(rate))
end

--- Sets position on each order, and wait_seconds if the promotion rate is known, in one scan of the bitmap.
---@param name string
---@param orders { sequence: integer }[] sorted by this call
---@param now_ms integer
function waitlist.assign_positions(name, orders, now_ms)
    table.sort(orders, function(a, b) return a.sequence < b.sequence end)
    local rate, key, last_sequence, position = read_promotion_rate(name, now_ms), waitlist.get_key(name), 0, 0
    local window_ms = TIME_CONSTANT_MS * (1 - math.exp((rate.since - now_ms) / TIME_CONSTANT_MS))
    for _, order in ipairs(orders) do
        if order.sequence > last_sequence then
            position = position + redis.call("BITCOUNT", key, last_sequence + 1, order.sequence, "BIT")
            last_sequence = order.sequence
        end
        order.position = math.max(1, position)
        if rate.moves >= MIN_PROMOTIONS and window_ms >= MIN_WINDOW_MS then
            order.wait_seconds = math.ceil(position * window_ms / rate.moves / 1000)
        end
    end
end

return waitlist
