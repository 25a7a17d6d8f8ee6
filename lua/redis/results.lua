#!lua
-- Reads buyers' orders. It writes nothing, but deliberately omits the flag no-writes: a Redis that rejects writes
-- (out of memory, read-only, or unable to persist) has stale records, and must reject this script too.
-- ARGV[1]  {buyers}
-- reply    {stale} or {epoch, cursor, records, positions}
--          records: for each buyer the stored record, or false
--          positions: if the sale has had a waitlist, {position, wait_seconds} by the id of each order on one
local record = require("shared.record")
local buyers = require("redis.lib.buyers")
local sale = require("redis.lib.sale")
local waitlist = require("redis.lib.waitlist")

local ready_format, epoch, has_waitlist, cursor, is_assigning_ranks =
    unpack(redis.call("HMGET", KEYS[1], "ready", "epoch", "lined", "cursor", "dealing"))
if ready_format ~= sale.FORMAT then
    return cjson.encode({ stale = true })
end

local function compute_positions(stored_records)
    local epoch_prefix, WAITLIST_PATTERN = epoch .. ";", record.build_pattern("id", "line", "place")
    local positions, orders_by_waitlist = {}, {}
    for _, stored_record in ipairs(stored_records) do
        for entry in record.iterate_entries(record.get_entries(stored_record, epoch_prefix) or "") do
            local id, name, sequence = string.match(entry, WAITLIST_PATTERN)
            if name ~= "" and not positions[id] then
                positions[id] = { sequence = tonumber(sequence) }
                orders_by_waitlist[name] = orders_by_waitlist[name] or {}
                table.insert(orders_by_waitlist[name], positions[id])
            end
        end
    end
    for name, orders in pairs(orders_by_waitlist) do
        waitlist.assign_positions(name, orders, sale.get_time_ms())
    end
    return positions
end

local _, stored_records = buyers.load_records(cjson.decode(ARGV[1]).buyers)
return cjson.encode({
    epoch = epoch, cursor = tonumber(cursor), records = stored_records,
    positions = has_waitlist and not is_assigning_ranks and compute_positions(stored_records) or nil,
})
