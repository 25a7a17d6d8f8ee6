-- Reads a sale's hash, KEYS[1], and evaluates it at Redis's current time. Its fields:
--   epoch            changes when the projection is rebuilt
--   cursor, revision the last projected order version and sale revision
--   format           the contract's projection_version at the start of the epoch
--   ready            the writer's projection_version, set once the cursor has reached the ledger's version
--   last_change      the id and version of the last projected order, and the sale's clock at that change
--   quarantined      set from the detection of a restored ledger until the next epoch
--   rules, public    JSON: the rules that reserve.lua applies, and the fixed fields of the public status
--   digest           hash of the rules
--   items, quotas    JSON: the item ids, and the quota keys
--   item:ID          JSON: price, limit, required items and quota keys
--   quota:KEY        JSON: released stock over time. KEY is ITEM for an item's own stock, @ID for a shared quota, and
--                    !ID for a presale's max_units
--   count:KEY        JSON: units taken, paid, waiting and spare, as of the cursor
--   queued:KEY       units in claims; see redis.lib.queued_units
--   backlog          number of claims
--   logged           length of the buyer log in bytes
--   lined            set once an order has been on a waitlist
--   dealing          set while a draw's ranks are being assigned, when no position is defined
--   pace:NAME        JSON: the promotion rate of a waitlist
-- All other keys start with KEYS[1], so they share its slot. KEYS[2] never exists: declaring it makes Redis Cluster
-- reject a script while the slot migrates, so no script reads a partially migrated sale.
local sale_status = require("shared.sale_status")

local sale = {}

--- The value of "format" and "ready" in data that these scripts can read. Data with another value is rebuilt.
sale.FORMAT = tostring(require("contract.wire").projection_version)

---@return integer
function sale.get_time_ms()
    local server_time = redis.call("TIME")
    return server_time[1] * 1000 + math.floor(server_time[2] / 1000)
end

---@class Projection
---@field rules SaleRules
---@field epoch string
---@field backlog integer
---@field log_length integer
---@field now_ms integer
---@field error_code string|nil of every purchase, if the sale is not open

--- Returns nil while the projection is not ready.
---@return Projection|nil
function sale.read_projection()
    local ready_format, epoch, rules, backlog, log_length =
        unpack(redis.call("HMGET", KEYS[1], "ready", "epoch", "rules", "backlog", "logged"))
    if ready_format ~= sale.FORMAT then
        return nil
    end
    local projection = {
        rules = cjson.decode(rules), epoch = epoch, backlog = tonumber(backlog), log_length = tonumber(log_length),
        now_ms = sale.get_time_ms(),
    }
    projection.error_code = select(2, sale_status.get_state(projection.rules, projection.now_ms))
    return projection
end

local MAX_ARGUMENTS = 4000

--- Sets any number of fields. One command cannot, because unpack returns at most 8000 values.
---@param names_and_values (string|number)[]
function sale.store_fields(names_and_values)
    for start_index = 1, #names_and_values, MAX_ARGUMENTS do
        local end_index = math.min(#names_and_values, start_index + MAX_ARGUMENTS - 1)
        redis.call("HSET", KEYS[1], unpack(names_and_values, start_index, end_index))
    end
end

return sale
