-- Checks a purchase request against the rules of the sale that apply to every buyer.
local catalog = require("edge.cache.catalog")

local order_rules = {}

-- Each check returns nil, or an error code, a detail and the item that caused the error.

local function check_line_item(sale, item, quantity)
    local rules = sale.items[item]
    if not rules then
        return "not_found", "the sale has no item " .. item, item
    elseif quantity < rules.min_quantity then
        return "invalid_request",
            "the quantity of item " .. item .. " must be at least its min_quantity, " .. rules.min_quantity, item
    end
end

local function check_cart(sale, line_items)
    for i = 1, #line_items do
        local item = line_items[i].item
        if i > sale.max_line_items then
            return "invalid_request",
                "the order has " .. #line_items .. " line items, and max_line_items is " .. sale.max_line_items, item
        end
        local code, detail = check_line_item(sale, item, line_items[i].quantity)
        if code then
            return code, detail, item
        end
    end
end

local function check_fields(sale, fields)
    if fields.item then -- the common request runs no loop, which would end LuaJIT's trace
        return check_line_item(sale, fields.item, fields.quantity)
    elseif not fields.choices then
        return check_cart(sale, fields.line_items)
    elseif not sale.has_draw then
        return "invalid_request", "choices requires a sale with a draw; send item or line_items"
    end
    for i, line_items in ipairs(fields.choices) do
        local code, detail, item = check_cart(sale, line_items)
        if code then
            return code, "choices[" .. (i - 1) .. "]: " .. detail, item
        end
    end
end

--- Refreshes the catalog before it returns an error, so an edit that was made before this call always applies.
---@param sale table
---@param fields OrderFields
---@return string|nil error_code, string|nil detail, string|nil item
function order_rules.check_request(sale, fields)
    if not check_fields(sale, fields) then
        return nil
    end
    local refresh_error = catalog.wait_for_refresh()
    local code, detail, item = check_fields(sale, fields)
    if code and refresh_error then
        return refresh_error
    end
    return code, detail, item
end

return order_rules
