-- Parses the body of a purchase request, and applies the checks that do not depend on the sale.
local selection = require("shared.selection")
local BoundedCache = require("edge.lib.bounded_cache")
local config = require("edge.lib.config")
local json = require("edge.lib.json")
local text = require("edge.lib.text")

local order_request = {}

---@class OrderFields
---@field line_items LineItem[] the first choice, if there are choices
---@field choices LineItem[][]|false
---@field item string|false set if the request is one line item without choices
---@field selection string see shared.selection; it is valid only if the sale has every item
---@field quantity integer the quantity that accompanies selection
---@field coupon string
---@field coupon_optional boolean

---@class OrderRequest
---@field buyer string
---@field fields OrderFields
---@field selection string fields.selection with the buyer's presales
---@field tags string|false the suffix of the order id, if the request has an Idempotency-Key
---@field id string|false the order id, assigned before the reserve script runs

local function define_schema(...)
    local names, is_known = { ... }, {}
    for _, name in ipairs(names) do
        is_known[name] = true
    end
    return { is_known = is_known, expected = table.concat(names, ", ", 1, #names - 1) .. " or " .. names[#names] }
end

local BODY_SCHEMA = define_schema("item", "quantity", "line_items", "choices", "coupon", "coupon_optional")
local CHOICE_SCHEMA = define_schema("item", "quantity", "line_items")
local LINE_ITEM_SCHEMA = define_schema("item", "quantity")
local MAX_ID_BYTES = 64

--- Removes the null fields of object, and returns an error message if it has a field that is not in schema.
--- In this module, prefix is the path of object in the body: "", or for example "choices[1].".
local function normalize_object(object, schema, prefix)
    for name, value in pairs(object) do
        if not schema.is_known[name] then
            return "unknown field" .. (text.is_valid(name, MAX_ID_BYTES) and " " .. prefix .. name or "")
                .. "; expected " .. schema.expected
        elseif value == json.null then
            object[name] = nil
        end
    end
end

local function apply_default(value, default)
    if value == nil then
        return default
    end
    return value
end

-- Each decode function returns its result, or nil, an error message and the item that caused the error, if any.

local function decode_line_item(object, prefix)
    local quantity = apply_default(object.quantity, 1)
    if not text.is_valid(object.item, MAX_ID_BYTES) then
        return nil, prefix .. "item must be the id of one of the sale's items"
    elseif type(quantity) ~= "number" or quantity % 1 ~= 0 or quantity < 1 or quantity > config.max_quantity then
        return nil, prefix .. "quantity must be an integer from 1 to " .. config.max_quantity, object.item
    end
    return { item = object.item, quantity = quantity }
end

local function decode_array(array, path, max_length, schema, decode_element)
    if type(array) ~= "table" or #array == 0 then
        return nil, path .. " must be an array of 1 to " .. max_length .. ' objects such as {"item": "eu42"}'
    end
    local results = {}
    for i, element in ipairs(array) do
        local element_path = path .. "[" .. (i - 1) .. "]"
        if type(element) ~= "table" or #element > 0 then
            return nil, element_path .. ' must be an object such as {"item": "eu42"}'
        elseif i > max_length then
            return nil, element_path .. " exceeds the maximum of " .. max_length .. " elements in " .. path,
                text.is_valid(element.item, MAX_ID_BYTES) and element.item or nil
        end
        local err, item = normalize_object(element, schema, element_path .. "."), nil
        if not err then
            results[i], err, item = decode_element(element, element_path .. ".")
        end
        if err then
            return nil, err, item
        end
    end
    return results
end

--- Decodes the line items of the body or of a choice.
local function decode_cart(object, prefix)
    if object.line_items == nil then
        local line_item, err, item = decode_line_item(object, prefix)
        return line_item and { line_item }, err, item
    end
    local path = prefix .. "line_items"
    if object.item ~= nil or object.quantity ~= nil then
        return nil, path .. " cannot be combined with item or quantity"
    end
    local line_items, err, item =
        decode_array(object.line_items, path, config.max_line_items, LINE_ITEM_SCHEMA, decode_line_item)
    local seen_items = {}
    for i, line_item in ipairs(line_items or {}) do
        if seen_items[line_item.item] then
            return nil, path .. "[" .. (i - 1) .. "] repeats item " .. line_item.item .. "; raise its quantity instead",
                line_item.item
        end
        seen_items[line_item.item] = true
    end
    return line_items, err, item
end

--- Returns OrderFields without the coupon.
local function decode_selection(body)
    if body.choices == nil then
        local line_items, err, item = decode_cart(body, "")
        if not line_items then
            return nil, err, item
        end
        local selection_text, quantity = selection.format(line_items)
        return {
            line_items = line_items, choices = false, item = #line_items == 1 and line_items[1].item,
            selection = selection_text, quantity = quantity,
        }
    elseif body.item ~= nil or body.quantity ~= nil or body.line_items ~= nil then
        return nil, "choices cannot be combined with item, quantity or line_items"
    end
    local choices, err, item = decode_array(body.choices, "choices", config.max_choices, CHOICE_SCHEMA, decode_cart)
    if not choices then
        return nil, err, item
    end
    local selection_text, quantity = selection.format_choices(choices)
    return { line_items = choices[1], choices = choices, item = false, selection = selection_text, quantity = quantity }
end

local function decode_fields(body_text)
    local body, err = json.decode(body_text)
    if type(body) ~= "table" then
        return nil, 'the body must be a JSON object such as {"item": "eu42"}' .. (err and ": " .. err or "")
    end
    err = normalize_object(body, BODY_SCHEMA, "")
    if err then
        return nil, err
    end
    local coupon, coupon_optional = apply_default(body.coupon, ""), apply_default(body.coupon_optional, false)
    local fields, selection_error, item = decode_selection(body)
    if not fields then
        return nil, selection_error, item
    elseif not text.is_valid(coupon, config.max_coupon_bytes) then
        return nil, "coupon must be a UTF-8 string of at most " .. config.max_coupon_bytes .. " bytes"
    elseif type(coupon_optional) ~= "boolean" then
        return nil, "coupon_optional must be true or false"
    end
    fields.coupon, fields.coupon_optional = coupon, coupon_optional and coupon ~= ""
    return fields
end

-- Results are cached, because the requests of a sale have few distinct bodies.
local fields_cache = BoundedCache.new(2000)

--- The returned table is shared between requests, and must not be modified.
---@param body string
---@return OrderFields|nil, string|nil error, string|nil item
function order_request.parse_body(body)
    local cached_fields = fields_cache.values[body]
    if cached_fields then
        return cached_fields
    end
    local fields, err, item = decode_fields(body)
    return fields and fields_cache:store_value(body, fields), err, item
end

return order_request
