-- The buyers' records, one key each, and the buyer log: a four-byte hash of each buyer who has a record,
-- from which the edges build their Bloom filters.
local keys = require("contract.wire").keys
local record = require("shared.record")

local buyers = {}

local LOG_CHUNK_BYTES = 8192

--- Reads the records of up to a few thousand buyers, which is the limit of unpack.
---@param buyer_ids string[]
---@return string[] record_keys, (string|false)[] stored_records
function buyers.load_records(buyer_ids)
    local key_prefix, record_keys = KEYS[1] .. keys.buyer, {}
    for i = 1, #buyer_ids do
        record_keys[i] = key_prefix .. buyer_ids[i]
    end
    return record_keys, #record_keys > 0 and redis.call("MGET", unpack(record_keys)) or {}
end

--- Returns true if every claim of a decoded pending message has been projected as an order.
---@param claims table
---@param epoch string|false
---@return boolean
function buyers.are_claims_committed(claims, epoch)
    local _, stored_records = buyers.load_records(claims.buyers)
    local epoch_prefix = (epoch or "") .. ";"
    for i, id in ipairs(claims.ids) do
        local entry = record.find_entry(record.get_entries(stored_records[i], epoch_prefix), id)
        if not entry or record.get_state(entry) == "queued" then
            return false
        end
    end
    return true
end

---@param keys_and_values string[]
function buyers.store_records(keys_and_values)
    if #keys_and_values > 0 then
        redis.call("MSET", unpack(keys_and_values))
    end
end

---@return string key, integer chunk_offset, integer remaining_bytes
local function locate_chunk(log_offset)
    local chunk_offset = log_offset % LOG_CHUNK_BYTES
    local key = KEYS[1] .. keys.log .. (log_offset - chunk_offset) / LOG_CHUNK_BYTES
    return key, chunk_offset, LOG_CHUNK_BYTES - chunk_offset
end

--- Appends hashes to the buyer log, and returns its new length.
---@param log_length integer in bytes
---@param hashes integer[]
---@return integer
function buyers.append_log(log_length, hashes)
    local bytes = struct.pack("<" .. string.rep("I4", #hashes), unpack(hashes))
    while #bytes > 0 do
        local key, chunk_offset, remaining_bytes = locate_chunk(log_length)
        redis.call("SETRANGE", key, chunk_offset, string.sub(bytes, 1, remaining_bytes))
        log_length, bytes = log_length + math.min(remaining_bytes, #bytes), string.sub(bytes, remaining_bytes + 1)
    end
    return log_length
end

--- Returns the buyer log's bytes in [start_offset, end_offset), or fewer if a chunk is missing.
---@param start_offset integer
---@param end_offset integer
---@return string
function buyers.read_log(start_offset, end_offset)
    local parts, offset = {}, start_offset
    while offset < end_offset do
        local key, chunk_offset, remaining_bytes = locate_chunk(offset)
        local byte_count = math.min(remaining_bytes, end_offset - offset)
        parts[#parts + 1] = redis.call("GETRANGE", key, chunk_offset, chunk_offset + byte_count - 1)
        offset = offset + byte_count
    end
    return table.concat(parts)
end

return buyers
