-- Reads buyers' orders in batches: from Redis, or with lower limits from the ledger.
local record = require("shared.record")
local projection_lag = require("edge.cache.projection_lag")
local intake = require("edge.clients.intake")
local redis = require("edge.clients.redis")
local Batcher = require("edge.lib.batcher")
local json = require("edge.lib.json")

local order_reader = {}

--- A result is false, the entries, { entries, positions }, or { stalled_entries } if the projection is stalled.
local function read_redis_batch(buyers, sale)
    local reply = redis.run_script("results", sale.id, { buyers = buyers })
    if not reply or reply.stale then
        sale.last_fallback_at = ngx.now() -- other workers and edges may be using the fallback
        return nil, "redis_unavailable"
    end
    local results, epoch_prefix, positions = reply.records, reply.epoch .. ";", reply.positions
    local is_stalled = projection_lag.is_stalled(sale.id, reply.cursor)
    for i = 1, #results do
        local entries = record.get_entries(results[i], epoch_prefix) or false
        if is_stalled then
            results[i] = { stalled_entries = entries or "" }
        else
            results[i] = entries and positions and { entries, positions } or entries
        end
    end
    return results
end

local function read_ledger_batch(buyers, sale)
    local path = "/v1/sales/" .. sale.id .. "/results"
    local result, code = intake.send_request("POST", path, json.encode({ buyers = buyers }))
    return result and result.records, code
end

-- After an outage Redis lacks the fallback's orders. For this long, an empty record is checked against the ledger.
local MAX_PROJECTION_LAG_SECONDS = 5

local function has_recent_fallback(sale)
    return ngx.now() < (sale.last_fallback_at or 0) + MAX_PROJECTION_LAG_SECONDS
end

local REDIS_READER_OPTIONS = { run_batch = read_redis_batch, max_jobs = 500, max_batches = 40 }
local LEDGER_READER_OPTIONS = { run_batch = read_ledger_batch, max_jobs = 200, max_batches = 4, delay_seconds = 0.05 }

-- A sentinel value of positions. It marks a result from the ledger, which contains no uncommitted claims.
local LEDGER_POSITIONS = {}
-- A claim that is not in the ledger after this timeout is treated as lost with Redis, and its buyer may retry.
local CLAIM_TIMEOUT_MS = 30000

local function read_ledger(sale, buyer)
    sale.ledger_reader = sale.ledger_reader or Batcher.new(LEDGER_READER_OPTIONS, sale)
    local entries, code = sale.ledger_reader:submit_job(buyer)
    return entries, code or (not sale.archived and LEDGER_POSITIONS or nil)
end

--- Reads the ledger, and adds the claims that exist only in a stalled projection.
---@param sale table
---@param buyer string
---@param stalled_entries string
---@return string|false|nil entries, table|string|nil positions_or_code
local function read_ledger_with_claims(sale, buyer, stalled_entries)
    local entries, positions_or_code = read_ledger(sale, buyer)
    if entries == nil then
        return nil, positions_or_code
    end
    for entry in record.iterate_entries(stalled_entries) do
        if record.get_state(entry) == "queued" and not record.find_entry(entries, entry) then
            entries = entries and entries .. ";" .. entry or entry
        end
    end
    return entries, positions_or_code
end

--- Returns the buyer's entries, or false if there are none, and their waitlist positions.
--- On failure it returns nil and an error code.
---@param sale table
---@param buyer string
---@return string|false|nil entries, WaitlistPositions|string|nil positions_or_code
function order_reader.read_entries(sale, buyer)
    if not sale.archived then
        sale.redis_reader = sale.redis_reader or Batcher.new(REDIS_READER_OPTIONS, sale)
        local result, code = sale.redis_reader:submit_job(buyer)
        if type(result) == "table" and result.stalled_entries then
            return read_ledger_with_claims(sale, buyer, result.stalled_entries)
        elseif type(result) == "table" then
            return result[1], result[2]
        elseif code ~= "redis_unavailable" and not (result == false and has_recent_fallback(sale)) then
            return result, code
        end
    end
    return read_ledger(sale, buyer)
end

--- Returns the entry of one of the buyer's orders and the waitlist positions, or nil, an error code and a detail.
---@param sale table
---@param buyer string
---@param order_id string unvalidated, from the request
---@return string|nil entry, WaitlistPositions|string|nil positions_or_code, string|nil detail
function order_reader.find_entry(sale, buyer, order_id)
    local entries, positions_or_code = order_reader.read_entries(sale, buyer)
    if entries == nil then
        return nil, positions_or_code
    end
    local is_valid_id = #order_id == record.ID_LENGTH and not order_id:find("%X")
    local entry = is_valid_id and record.find_entry(entries, order_id:lower())
    if not entry and is_valid_id
        and math.abs(ngx.now() * 1000 - record.get_creation_time_ms(order_id)) < CLAIM_TIMEOUT_MS then
        if positions_or_code == LEDGER_POSITIONS then
            return nil, "unavailable", "the order may not be committed to the ledger yet; retry the request"
        end
        -- Another edge's fallback may have just created the order.
        entries, positions_or_code = read_ledger(sale, buyer)
        if entries == nil then
            return nil, positions_or_code
        end
        entry = record.find_entry(entries, order_id:lower())
    end
    if entry then
        return entry, positions_or_code
    end
    return nil, "not_found", "you have no order with this id in this sale"
end

return order_reader
