#!lua flags=allow-oom
-- Deletes the record of a buyer who has no open order, or whose sale is quarantined. It is idempotent.
-- ARGV[1]  {buyer}
-- reply    {erased}
local record = require("shared.record")
local buyers = require("redis.lib.buyers")

local record_keys, stored_records = buyers.load_records({ cjson.decode(ARGV[1]).buyer })
local epoch, is_quarantined = unpack(redis.call("HMGET", KEYS[1], "epoch", "quarantined"))
for entry in record.iterate_entries(record.get_entries(stored_records[1], (epoch or "") .. ";") or "") do
    if not is_quarantined and record.OPEN_STATES[record.get_state(entry)] then
        return cjson.encode({ erased = false })
    end
end
redis.call("DEL", record_keys[1])
return cjson.encode({ erased = true })
