#!lua flags=no-writes
-- Reads the projected records of some buyers, for comparison with the ledger.
-- ARGV[1]  {buyers}
-- reply    {} while the projection is not ready, or:
--   epoch, cursor, logged
--   records    for each buyer, the entries that are not claims
--   bitmap_mismatch_order_id  the id of an order whose entry is inconsistent with the waitlist bitmaps
local wire = require("contract.wire")
local record = require("shared.record")
local buyers = require("redis.lib.buyers")
local sale = require("redis.lib.sale")
local waitlist = require("redis.lib.waitlist")

local ready_format, epoch, cursor, log_length =
    unpack(redis.call("HMGET", KEYS[1], "ready", "epoch", "cursor", "logged"))
if ready_format ~= sale.FORMAT then
    return "{}"
end

local FIELDS_PATTERN = record.build_pattern("id", "state", "item", "line", "place")
local reply = { epoch = epoch, cursor = tonumber(cursor), logged = tonumber(log_length) }

--- Returns true if the bit is set exactly when name is the entry's waitlist.
local function is_bit_consistent(name, entry_waitlist, sequence)
    return (redis.call("GETBIT", waitlist.get_key(name), sequence) == 1) == (name == entry_waitlist)
end

local function are_bits_consistent(item, entry_waitlist, sequence)
    -- The bit of an order that has left a group is not checked here. The audit compares the sizes of the groups.
    return is_bit_consistent(item, entry_waitlist, sequence)
        and is_bit_consistent(wire.checkout_line, entry_waitlist, sequence)
        and (entry_waitlist == "" or is_bit_consistent(entry_waitlist, entry_waitlist, sequence))
end

local epoch_prefix, _, records = epoch .. ";", buyers.load_records(cjson.decode(ARGV[1]).buyers)
for i, stored_record in ipairs(records) do
    local committed_entries = {}
    for entry in record.iterate_entries(record.get_entries(stored_record, epoch_prefix) or "") do
        local id, state, item, entry_waitlist, sequence = string.match(entry, FIELDS_PATTERN)
        if state ~= "queued" then
            committed_entries[#committed_entries + 1] = entry
        end
        if sequence and sequence ~= "" and not are_bits_consistent(item, entry_waitlist, sequence) then
            reply.bitmap_mismatch_order_id = id
        end
    end
    records[i] = table.concat(committed_entries, ";")
end
reply.records = records[1] and records
return cjson.encode(reply)
