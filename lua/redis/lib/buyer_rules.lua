-- The unit limits and the requirements of add-ons. limits.go in Go's package sale applies the same ones at the commit.
local inventory = require("redis.lib.inventory")

local buyer_rules = {}

--- Returns the units that count toward the sale's limit_per_buyer and a presale's max_units: all but add-ons.
---@param line_items LineItem[]
---@return integer
function buyer_rules.count_main_units(line_items)
    local units = 0
    for _, line_item in ipairs(line_items) do
        local item = inventory.get_item(line_item.item)
        units = units + (item and item.requires and 0 or line_item.quantity)
    end
    return units
end

local function count_item_units(line_items, item_id)
    local units = 0
    for _, line_item in ipairs(line_items) do
        units = units + (line_item.item == item_id and line_item.quantity or 0)
    end
    return units
end

local function is_requirement_met(item, line_items, paid_line_items)
    for _, id in ipairs(item.requires) do
        if count_item_units(line_items, id) + count_item_units(paid_line_items, id) > 0 then
            return true
        end
    end
    return false
end

local function check_cart(rules, line_items, paid_line_items)
    local main_units = buyer_rules.count_main_units(paid_line_items)
    for _, line_item in ipairs(line_items) do
        local item = inventory.get_item(line_item.item)
        main_units = main_units + (item.requires and 0 or line_item.quantity)
        if (not item.requires and main_units > rules.limit)
            or count_item_units(paid_line_items, item.id) + line_item.quantity > item.limit then
            return "limit_per_buyer:" .. item.id
        elseif item.requires and not is_requirement_met(item, line_items, paid_line_items) then
            return "requirement_not_met:" .. item.id
        end
    end
end

--- Returns the rejection for the first line item that exceeds a unit limit or lacks an item that it requires.
---@param rules SaleRules
---@param carts LineItem[][] the request's line items, or each of its choices; every item must exist
---@param paid_line_items LineItem[] the buyer's paid units, net of refunds
---@return string|nil
function buyer_rules.check_carts(rules, carts, paid_line_items)
    for _, line_items in ipairs(carts) do
        local rejection = check_cart(rules, line_items, paid_line_items)
        if rejection then
            return rejection
        end
    end
end

return buyer_rules
