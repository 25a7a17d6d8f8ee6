#!lua flags=allow-oom
-- Scans the pending messages older than age_ms: removes those whose claims are all committed, and returns the others.
-- A repeated call returns the same messages.
-- ARGV[1]  {age_ms, max_claims, previous}: previous is the last reply, whose messages the caller has since committed
-- reply    {overdue, more, through_ms}: the messages, whether max_claims ended the scan, and the scan's cutoff time
local keys = require("contract.wire").keys
local buyers = require("redis.lib.buyers")
local sale = require("redis.lib.sale")

local request, pending_key = cjson.decode(ARGV[1]), KEYS[1] .. keys.pending
for _, message in ipairs(request.previous.overdue or {}) do
    redis.call("LREM", pending_key, 1, message)
end

local epoch = redis.call("HGET", KEYS[1], "epoch")
local cutoff_ms = request.previous.through_ms or sale.get_time_ms() - request.age_ms
local overdue_messages, scanned_count = {}, 0
while scanned_count < request.max_claims do
    local message = redis.call("LINDEX", pending_key, #overdue_messages)
    local claims = message and cjson.decode(message)
    if not claims or claims.at > cutoff_ms then
        break
    end
    scanned_count = scanned_count + #claims.ids
    if buyers.are_claims_committed(claims, epoch) then
        redis.call("LREM", pending_key, 1, message)
    else
        overdue_messages[#overdue_messages + 1] = message
    end
end
return cjson.encode({
    overdue = overdue_messages[1] and overdue_messages, more = scanned_count >= request.max_claims,
    through_ms = cutoff_ms,
})
