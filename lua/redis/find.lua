#!lua flags=no-writes
-- Finds the pending message that contains a claim. The search starts at the newest, which buyers cancel most often.
-- ARGV[1]  {id}
-- reply    {message}, absent if there is none
local keys = require("contract.wire").keys

local PAGE_SIZE = 100

local id, pending_key = cjson.decode(ARGV[1]).id, KEYS[1] .. keys.pending

local function contains_claim(message)
    -- The first match is only a filter, because a buyer id could equal the order id.
    return string.find(message, id, 1, true) and string.find(table.concat(cjson.decode(message).ids, " "), id, 1, true)
end

for end_index = redis.call("LLEN", pending_key) - 1, 0, -PAGE_SIZE do
    for _, message in ipairs(redis.call("LRANGE", pending_key, math.max(0, end_index - PAGE_SIZE + 1), end_index)) do
        if contains_claim(message) then
            return cjson.encode({ message = message })
        end
    end
end
return "{}"
