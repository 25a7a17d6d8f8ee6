#!lua
-- Clears a sale's projection by starting a new epoch. It is a compare-and-set on the epoch, so a repeated call has no
-- effect. Pending claims are kept for the sweeper.
-- ARGV[1]  {seen, epoch, waitlists, quarantined}
--          seen: the expected current epoch
--          waitlists: the names of the waitlists that the ledger can have
--          quarantined: must be true to reset a quarantined sale
-- reply    {}
local wire = require("contract.wire")
local waitlist = require("redis.lib.waitlist")

local request = cjson.decode(ARGV[1])
local epoch, is_quarantined = unpack(redis.call("HMGET", KEYS[1], "epoch", "quarantined"))
if (epoch or "") == request.seen and (request.quarantined or not is_quarantined) then
    waitlist.delete_all(request.waitlists)
    redis.call("DEL", KEYS[1])
    redis.call("HSET", KEYS[1], "epoch", request.epoch, "format", wire.projection_version,
        "cursor", 0, "revision", 0, "logged", 0, "backlog", 0, "items", "[]", "quotas", "[]")
end
return "{}"
