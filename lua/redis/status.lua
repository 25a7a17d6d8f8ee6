#!lua
-- Reads the data of an edge's status cache. It writes nothing, and omits the flag no-writes for the same reason as
-- results.lua.
-- ARGV[1]  {epoch, offset}: the end of the edge's copy of the buyer log
-- reply    {stale}, or:
--   status, error_codes, ttl_ms, presale_refusals: the results of sale_status.build_status
--   now_ms, backlog, cursor
--   log: {epoch, length, offset, bytes}, if error_codes is not empty
local sale_status = require("shared.sale_status")
local buyers = require("redis.lib.buyers")
local inventory = require("redis.lib.inventory")
local sale = require("redis.lib.sale")

local MAX_LOG_BYTES = 262144

local request = cjson.decode(ARGV[1])
local projection = sale.read_projection()
if not projection then
    return cjson.encode({ stale = true })
end

local public_fields, cursor = unpack(redis.call("HMGET", KEYS[1], "public", "cursor"))
local status, error_codes, ttl_ms, presale_refusals = sale_status.build_status({
    rules = projection.rules, public = cjson.decode(public_fields), now_ms = projection.now_ms,
    items = inventory.list_items(), quotas = inventory.get_all_quotas(),
})
status.next_wave_at = status.next_wave_at or cjson.null

local reply = {
    status = status, error_codes = error_codes, ttl_ms = ttl_ms, now_ms = projection.now_ms,
    backlog = projection.backlog, cursor = tonumber(cursor), presale_refusals = presale_refusals,
}
if next(error_codes) then
    local length = projection.log_length
    local offset = request.epoch == projection.epoch and request.offset <= length and request.offset or 0
    reply.log = {
        epoch = projection.epoch, length = length, offset = offset,
        bytes = buyers.read_log(offset, math.min(length, offset + MAX_LOG_BYTES)),
    }
end
return cjson.encode(reply)
