-- Sends the error response of a rejected purchase, whether the status cache, Redis or the ledger rejected it.
local response = require("edge.lib.response")

local rejection = {}

local LIMIT_DETAILS = {
    limit_per_buyer = "the order would exceed limit_per_buyer, the number of units that one buyer may have",
    max_lapsed_holds = "you have reached max_lapsed_holds, the number of holds that one buyer may cancel or let expire",
    max_unpaid_orders = "you have reached max_unpaid_orders, the number of orders of one buyer that may end unpaid",
}

--- Splits a result of the reserve script, CODE or CODE:ITEM. It returns nil for an entry, which contains commas.
---@param result string
---@return string|nil reason, string|nil item
function rejection.parse_result(result)
    local reason, item = string.match(result, "^([%l_]+):?([^,]*)$")
    return reason, item ~= "" and item or nil
end

-- A rejection does not say whether the item's limit or the sale's was exceeded, so the detail names each that applies.
local function describe_limit(sale, limit, item)
    local rules = limit == "limit_per_buyer" and sale.items[item]
    if not rules or not rules.limit_per_buyer then
        return LIMIT_DETAILS[limit]
    end
    return "the order would exceed limit_per_buyer: one buyer may have " .. rules.limit_per_buyer .. " of item " .. item
        .. (rules.requires and "" or ", and " .. sale.limit_per_buyer .. " of all items that are not add-ons")
end

local function describe_requirement(sale, item)
    local rules = sale.items[item]
    return rules and rules.requires and "item " .. item .. " requires one of these items in the same order or in a "
        .. "paid order: " .. table.concat(rules.requires, ", ")
end

---@param sale table
---@param reason string a key of contract.problems, or the name of an exceeded limit
---@param detail string|nil
---@param item string|nil the first item that caused the rejection
---@return string code
function rejection.send_response(sale, reason, detail, item)
    if LIMIT_DETAILS[reason] then
        return response.send_problem("limit_reached", describe_limit(sale, reason, item), nil,
            { limit = reason, item = item })
    elseif reason == "requirement_not_met" then
        detail = describe_requirement(sale, item) or detail
    end
    if item and not detail then
        return response.send_item_problem(reason, item)
    end
    return response.send_problem(reason, detail, nil, item and { item = item })
end

return rejection
