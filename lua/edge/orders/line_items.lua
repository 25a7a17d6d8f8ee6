-- Renders and compares the line items of orders.
local request_match = require("shared.request_match")
local selection = require("shared.selection")
local BoundedCache = require("edge.lib.bounded_cache")

local line_items = {}

-- One element of an entry's field line_items: item*quantity*refunded*unit_price*total.
local STORED_LINE_ITEM_PATTERN = "([^*+]+)%*(%d+)%*(%d+)%*([^*+]*)%*([^*+]*)"

local buffer = require("string.buffer").new()
-- The orders of a sale have few distinct values, so their JSON is cached by the text that it is rendered from.
local json_cache = BoundedCache.new(4000)

local function encode_line_items(list)
    buffer:reset()
    if #list == 1 then
        buffer:put(',"item":"', list[1].item, '","quantity":', list[1].quantity)
    end
    for i, line_item in ipairs(list) do
        buffer:put(i == 1 and ',"line_items":[' or ",")
        buffer:put('{"item":"', line_item.item, '","quantity":', line_item.quantity)
        if line_item.total and line_item.total ~= "" then
            buffer:put(',"unit_price":"', line_item.unit_price, '","total":"', line_item.total, '"')
        end
        buffer:put(',"refunded_quantity":', line_item.refunded_quantity or 0, "}")
    end
    return buffer:put("]"):tostring()
end

-- The render functions return an order's members item, quantity and line_items, each with a leading comma.

local claim_json = setmetatable({}, { __mode = "k" })

---@param fields OrderFields of a request whose items are all in the catalog
---@return string
function line_items.render_request(fields)
    local json = claim_json[fields]
    if not json then
        json = encode_line_items(fields.line_items)
        claim_json[fields] = json
    end
    return json
end

--- Renders an entry's field line_items, which must not be empty.
---@param stored_text string
---@return string
function line_items.render_stored(stored_text)
    local json = json_cache.values[stored_text]
    if json then
        return json
    end
    local list = {}
    for item, quantity, refunded_quantity, unit_price, total in stored_text:gmatch(STORED_LINE_ITEM_PATTERN) do
        list[#list + 1] = {
            item = item, quantity = quantity, refunded_quantity = refunded_quantity, unit_price = unit_price,
            total = total,
        }
    end
    return json_cache:store_value(stored_text, encode_line_items(list))
end

--- Renders an entry whose field line_items is empty, from its fields item, quantity, unit_price and total.
---@param selection_text string
---@param quantity string
---@param unit_price string
---@param total string
---@return string
function line_items.render_selection(selection_text, quantity, unit_price, total)
    local key = selection_text .. "," .. quantity .. "," .. unit_price .. "," .. total
    local json = json_cache.values[key]
    if json then
        return json
    end
    local list = selection.parse(selection_text, quantity).line_items
    list[1].unit_price, list[1].total = unit_price, total
    return json_cache:store_value(key, encode_line_items(list))
end

line_items.matches_request = request_match.matches_entry

return line_items
