-- Decides whether a request asks for the same units as an existing order.
local record = require("shared.record")
local selection = require("shared.selection")

local request_match = {}

local SELECTION_PATTERN = record.build_pattern("item", "quantity", "line_items", "choice")

--- Compares two lists of line items regardless of their order. No list repeats an item.
local function is_same_cart(first, second)
    local quantities = {}
    for _, line_item in ipairs(first) do
        quantities[line_item.item] = line_item.quantity
    end
    for _, line_item in ipairs(second) do
        if quantities[line_item.item] ~= line_item.quantity then
            return false
        end
    end
    return #first == #second
end

local function is_same_choices(first, second)
    for i = 1, math.max(#first, #second) do
        if not (first[i] and second[i] and is_same_cart(first[i], second[i])) then
            return false
        end
    end
    return true
end

--- Returns true if the order in entry, before any refund, is what the request asks for. Once a draw has selected a
--- choice, the order has only that one, which must be at the same index in the request.
---@param entry string
---@param request { line_items: LineItem[], choices: LineItem[][]|nil }
---@return boolean
function request_match.matches_entry(entry, request)
    local selection_text, quantity, line_items_text, choice = string.match(entry, SELECTION_PATTERN)
    local stored = selection.parse(selection_text, quantity)
    if stored.choices then
        return is_same_choices(stored.choices, request.choices or { request.line_items })
    elseif line_items_text ~= "" then
        stored = selection.parse(line_items_text, quantity)
    end
    local requested = request.line_items
    if request.choices then
        requested = request.choices[(tonumber(choice) or 0) + 1]
    end
    return requested ~= nil and is_same_cart(stored.line_items, requested)
end

return request_match
