-- A buyer's record in one sale: "epoch;entry;entry", with one entry for each order, oldest first.
-- An entry is the fields of contract.wire, joined by commas. No field can contain a comma or a semicolon.
-- The fields item and quantity are a selection: the request of a claim, the choices of an open order until one is
-- selected, the only line item of an order without a refund, or else the cart of the order's unrefunded units.
-- line_items is set if the order has several line items or a refund. It has
-- "item*quantity*refunded_quantity*unit_price*total" for each line item, joined by "+".
local wire = require("contract.wire")

local find, match, sub, concat = string.find, string.match, string.sub, table.concat

local record = {}

local ID_LENGTH = 32
record.ID_LENGTH = ID_LENGTH

record.OPEN_STATES = { queued = true, waiting = true, held = true }

--- Returns the timestamp in an order id. It is from the clock of the edge that generated the id.
---@param id string
---@return integer
function record.get_creation_time_ms(id)
    return tonumber(sub(id, 1, 12), 16)
end

--- Returns a pattern that captures the named fields of an entry.
---@param ... string field names, in the order of contract.wire
---@return string
function record.build_pattern(...)
    local names, parts, name_index = { ... }, {}, 1
    for i, field in ipairs(wire.entry) do
        if not names[name_index] then
            break
        elseif field == names[name_index] then
            parts[i], name_index = "([^,]*)", name_index + 1
        else
            parts[i] = "[^,]*"
        end
    end
    if names[name_index] then
        error("field " .. names[name_index] .. " is unknown or out of order")
    end
    return "^" .. concat(parts, ",")
end

--- Returns the entry of a claim without its id.
---@param item string a selection
---@param quantity integer
---@return string
function record.build_claim_suffix(item, quantity)
    -- state, item and quantity directly follow the id. record_spec.lua checks this against the contract.
    return ",queued," .. item .. "," .. quantity .. string.rep(",", #wire.entry - 4)
end

--- Returns the entries of a stored record, or nil if it is absent or from another epoch.
---@param stored_record string|false
---@param epoch_prefix string the epoch and a semicolon
---@return string|nil
function record.get_entries(stored_record, epoch_prefix)
    if stored_record and sub(stored_record, 1, #epoch_prefix) == epoch_prefix then
        return sub(stored_record, #epoch_prefix + 1)
    end
end

---@param entries string
---@return fun(): string|nil
function record.iterate_entries(entries)
    return string.gmatch(entries, "[^;]+")
end

--- Returns the inclusive range of an order's entry in entries.
---@param entries string
---@param id string an order id, or an entry, which starts with its id
---@return integer|nil start_index, integer|nil end_index
function record.find_entry_range(entries, id)
    id = sub(id, 1, ID_LENGTH)
    local start_index = 1
    repeat
        local separator_index = find(entries, ";", start_index, true)
        if sub(entries, start_index, start_index + ID_LENGTH - 1) == id then
            return start_index, separator_index and separator_index - 1 or #entries
        end
        start_index = separator_index and separator_index + 1
    until not start_index
end

---@param entries string|false|nil
---@param id string an order id, or an entry
---@return string|nil
function record.find_entry(entries, id)
    if entries then
        local start_index, end_index = record.find_entry_range(entries, id)
        return start_index and sub(entries, start_index, end_index)
    end
end

-- An id consists of a timestamp, a key tag and a request tag: sale.OrderID in Go.
local KEY_TAG_START, KEY_TAG_END = 13, 24
local STATE_PATTERN = record.build_pattern("state")
-- Built on first use, because Redis evaluates this module in every script call.
local reason_pattern

---@param entry string
---@return string
function record.get_state(entry)
    return (match(entry, STATE_PATTERN))
end

---@param id string an order id, or an entry
---@return string
function record.get_key_tag(id)
    return sub(id, KEY_TAG_START, KEY_TAG_END)
end

--- Returns true if two ids or entries of one buyer were derived from the same Idempotency-Key.
---@param first_id string
---@param second_id string
---@return boolean
function record.has_same_key(first_id, second_id)
    return sub(first_id, KEY_TAG_START, KEY_TAG_END) == sub(second_id, KEY_TAG_START, KEY_TAG_END)
end

--- Returns true if two ids or entries of one buyer were derived from the same Idempotency-Key and the same body.
---@param first_id string
---@param second_id string
---@return boolean
function record.has_same_request(first_id, second_id)
    return sub(first_id, KEY_TAG_START, ID_LENGTH) == sub(second_id, KEY_TAG_START, ID_LENGTH)
end

--- Returns true if the order was rejected only because it duplicates another order of the buyer.
---@param entry string
---@return boolean
function record.is_duplicate(entry)
    reason_pattern = reason_pattern or record.build_pattern("reason")
    return match(entry, reason_pattern) == "conflict"
end

return record
