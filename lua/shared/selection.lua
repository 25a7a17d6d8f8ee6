-- A selection is the text form of what an order requests. Go's package wire reads the same form:
--   eu42                     one item, whose quantity is passed separately
--   weekend*2+shirt*1        a cart
--   |weekend*1|sat*1+sun*1   ranked choices, each a cart, with a bar before each
--   eu42!members!press       any of these, followed by presale ids
-- The separate quantity of a cart or of choices is 1. No id can contain one of the separators.
local find, gmatch, match, sub, concat = string.find, string.gmatch, string.match, string.sub, table.concat

local selection = {}

---@alias LineItem { item: string, quantity: integer }

---@class Selection
---@field line_items LineItem[] the first choice, if there are choices
---@field choices LineItem[][]|nil
---@field presales string[]|nil

local function format_cart(line_items)
    local parts = {}
    for i, line_item in ipairs(line_items) do
        parts[i] = line_item.item .. "*" .. line_item.quantity
    end
    return concat(parts, "+")
end

---@param line_items LineItem[]
---@return string text, integer quantity
function selection.format(line_items)
    if #line_items == 1 then
        return line_items[1].item, line_items[1].quantity
    end
    return format_cart(line_items), 1
end

---@param choices LineItem[][]
---@return string text, integer quantity
function selection.format_choices(choices)
    local parts = {}
    for i, line_items in ipairs(choices) do
        parts[i] = format_cart(line_items)
    end
    return "|" .. concat(parts, "|"), 1
end

---@param text string a selection without presales
---@param presale_ids string[]
---@return string
function selection.append_presales(text, presale_ids)
    return presale_ids[1] and text .. "!" .. concat(presale_ids, "!") or text
end

--- Returns the selection without its presales, and their ids if it has any.
---@param text string
---@return string text, string[]|nil presale_ids
function selection.split_presales(text)
    local start_index = find(text, "!", 1, true)
    if not start_index then
        return text
    end
    local presale_ids = {}
    for id in gmatch(sub(text, start_index), "[^!]+") do
        presale_ids[#presale_ids + 1] = id
    end
    return sub(text, 1, start_index - 1), presale_ids
end

local function parse_cart(text)
    local line_items = {}
    -- The values after a quantity are skipped, so an entry's field line_items is a cart too.
    for item, quantity in gmatch(text, "([^*+]+)%*(%d+)[^+]*") do
        line_items[#line_items + 1] = { item = item, quantity = tonumber(quantity) }
    end
    return line_items
end

--- Parses text that this module or Go has formatted. It does not validate it.
---@param text string
---@param quantity integer|string of a selection that is only an item's id
---@return Selection
function selection.parse(text, quantity)
    local carts, presales = selection.split_presales(text)
    if not find(carts, "*", 1, true) then
        return { line_items = { { item = carts, quantity = tonumber(quantity) } }, presales = presales }
    elseif not match(carts, "^|") then
        return { line_items = parse_cart(carts), presales = presales }
    end
    local choices = {}
    for cart in gmatch(carts, "[^|]+") do
        choices[#choices + 1] = parse_cart(cart)
    end
    return { line_items = choices[1], choices = choices, presales = presales }
end

return selection
