-- What a buyer's existing orders mean for a new request.
--
-- An order's id has the tag of the Idempotency-Key that created it. A request with another key gets the order too while
-- that is open. Its tag is then stored as an alias of the order, so that a retry cannot make a second order later.
local ALIAS_KEY_INFIX = require("contract.wire").keys.alias
local record = require("shared.record")
local request_match = require("shared.request_match")
local selection = require("shared.selection")

local buyer_history = {}

local USAGE_PATTERN = record.build_pattern("state", "item", "quantity", "lapsed")
local MAX_ALIASES, ALIAS_TTL_SECONDS = 20, 24 * 3600

local function get_alias_key(entry)
    return KEYS[1] .. ALIAS_KEY_INFIX .. string.sub(entry, 1, record.ID_LENGTH)
end

--- Returns an order's aliases, newest first, each followed by a space.
local function read_aliases(entry)
    return redis.call("GET", get_alias_key(entry)) or ""
end

local function add_alias(entry, alias)
    local aliases = string.sub(alias .. read_aliases(entry), 1, MAX_ALIASES * #alias)
    redis.call("SET", get_alias_key(entry), aliases, "EX", ALIAS_TTL_SECONDS)
end

local function find_aliased_entry(entries, alias)
    for entry in record.iterate_entries(entries) do
        if string.find(read_aliases(entry), alias, 1, true) then
            return entry
        end
    end
end

--- Returns the existing entry that is a request's result, or nil. It may store the request's key tag as an alias.
---@param entries string
---@param id string
---@param text string the request's selection
---@param quantity integer
---@return string|nil
function buyer_history.find_result(entries, id, text, quantity)
    local open_entry, duplicate_entry
    for entry in record.iterate_entries(entries) do
        if record.has_same_key(entry, id) then
            if not record.is_duplicate(entry) then
                return entry
            end
            duplicate_entry = entry
        end
        open_entry = open_entry or (record.OPEN_STATES[record.get_state(entry)] and entry)
    end
    local alias = record.get_key_tag(id) .. " "
    local aliased_entry = find_aliased_entry(entries, alias)
    if aliased_entry then
        return aliased_entry
    elseif open_entry and request_match.matches_entry(open_entry, selection.parse(text, quantity)) then
        add_alias(open_entry, alias)
    end
    return open_entry or duplicate_entry
end

--- For a buyer without an open order, returns the limit on unpaid orders that is reached, if any, and the paid units.
---@param rules SaleRules
---@param entries string
---@return string|nil exceeded_limit, LineItem[] paid_line_items
function buyer_history.compute_usage(rules, entries)
    local lapsed_count, unpaid_count, paid_line_items = 0, 0, {}
    for entry in record.iterate_entries(entries) do
        local state, text, quantity, lapsed_flag = string.match(entry, USAGE_PATTERN)
        if state == "paid" then
            for _, line_item in ipairs(selection.parse(text, quantity).line_items) do
                paid_line_items[#paid_line_items + 1] = line_item
            end
        else
            unpaid_count, lapsed_count = unpaid_count + 1, lapsed_count + #lapsed_flag
        end
    end
    return lapsed_count >= rules.max_lapsed and "max_lapsed_holds"
        or unpaid_count >= rules.max_unpaid and "max_unpaid_orders" or nil, paid_line_items
end

return buyer_history
