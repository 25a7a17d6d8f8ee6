#!lua flags=no-writes
-- Reads a sale's counters for the audit.
-- ARGV[1]  {count_waitlists}
-- reply    {cursor, revision, digest, ready, backlog, pending, oldest_ms, items, presales, waitlists}
--          pending is the number of messages, and oldest_ms the age of the first one with an uncommitted claim.
--          items, presales: {taken, paid, waiting, spare, queued} by quota key, and by presale id
--          waitlists: the number of orders by waitlist name, if count_waitlists is true
local wire = require("contract.wire")
local buyers = require("redis.lib.buyers")
local sale = require("redis.lib.sale")
local waitlist = require("redis.lib.waitlist")

local keys = wire.keys

local cursor, revision, ready_format, backlog, quota_keys, epoch, digest =
    unpack(redis.call("HMGET", KEYS[1], "cursor", "revision", "ready", "backlog", "quotas", "epoch", "digest"))
local items, presales = {}, {}
for _, key in ipairs(cjson.decode(quota_keys or "[]")) do
    local encoded_counts, queued = unpack(redis.call("HMGET", KEYS[1], "count:" .. key, "queued:" .. key))
    local counts = cjson.decode(encoded_counts or "{}")
    counts.queued = tonumber(queued)
    if string.sub(key, 1, 1) == wire.presale_quota_prefix then
        presales[string.sub(key, 2)] = counts
    else
        items[key] = counts
    end
end
local pending_count = redis.call("LLEN", KEYS[1] .. keys.pending)

-- A message stays in the list for seconds after its commit. Messages are committed nearly in order, so a binary search
-- finds the first uncommitted one. An out-of-order message soon reaches index 0, which is therefore probed first.
local function find_oldest_age_ms()
    local low, high, index, age_ms = 0, pending_count, 0, 0
    while low < high do
        local claims = cjson.decode(redis.call("LINDEX", KEYS[1] .. keys.pending, index))
        if buyers.are_claims_committed(claims, epoch) then
            low = index + 1
        else
            high, age_ms = index, sale.get_time_ms() - claims.at
        end
        index = math.floor((low + high) / 2)
    end
    return age_ms
end

return cjson.encode({
    cursor = tonumber(cursor), revision = tonumber(revision), ready = ready_format == sale.FORMAT,
    backlog = tonumber(backlog), pending = pending_count, items = items, presales = presales, digest = digest or nil,
    waitlists = cjson.decode(ARGV[1]).count_waitlists and waitlist.count_orders() or nil,
    oldest_ms = (tonumber(backlog) or 0) > 0 and find_oldest_age_ms() or 0,
})
