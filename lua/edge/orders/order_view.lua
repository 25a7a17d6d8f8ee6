-- Renders an order as the JSON of the buyer API.
local wire = require("contract.wire")
local record = require("shared.record")
local json = require("edge.lib.json")
local poll_interval = require("edge.limits.poll_interval")
local line_items = require("edge.orders.line_items")

local match = string.match

local order_view = {}

local ALL_FIELDS_PATTERN = record.build_pattern(
    "id", "state", "item", "quantity", "lapsed", "line", "place", "version", "total", "expires_at", "reason",
    "coupon_error", "unit_price", "line_items", "refunded_total", "choice", "presale", "rejected_item")

-- All responses reuse one buffer, because each concatenation would allocate an intermediate string.
local buffer = require("string.buffer").new()

local function start_object(sale, buyer, id, line_items_json, state)
    buffer:reset():put('{"id":"', id, '","sale":"', sale.id, '"', line_items_json,
        ',"buyer":', json.encode(buyer), ',"state":"', state, '"')
end

local function append_optional_field(prefix, value, suffix)
    if value and value ~= "" then
        buffer:put(prefix, value, suffix)
    end
end

local function finish_object(sale, state, position)
    append_optional_field(',"poll_after_ms":', poll_interval.get_interval_ms(sale, state, position), "")
    return buffer:put("}"):tostring()
end

--- Returns the JSON of a claim that Redis has just accepted.
---@param sale table
---@param request OrderRequest
---@return string
function order_view.render_claim(sale, request)
    start_object(sale, request.buyer, request.id, line_items.render_request(request.fields), "queued")
    return finish_object(sale, "queued")
end

local function append_waitlist_fields(sale, id, waitlist_name, sequence, progress)
    if waitlist_name == wire.checkout_line then
        buffer:put(',"assured":true')
    end
    if tonumber(sequence) <= sale.ranked then
        buffer:put(',"rank":', sequence, ',"entry":"', id, '"')
    end
    if progress then
        append_optional_field(',"position":', progress.position, "")
        append_optional_field(',"wait_seconds":', progress.wait_seconds, "")
    end
end

---@alias WaitlistPositions table<string, { position: integer, wait_seconds: integer|nil }> by order id

--- Returns the JSON of a record entry.
---@param sale table
---@param buyer string
---@param entry string
---@param positions WaitlistPositions|nil
---@return string
function order_view.render_entry(sale, buyer, entry, positions)
    local id, state, item, quantity, lapsed, waitlist_name, sequence, version, total, expires_at, reason, coupon_error,
        unit_price, stored_line_items, refunded_total, choice, presale, rejected_item = match(entry, ALL_FIELDS_PATTERN)
    local line_items_json = stored_line_items ~= "" and line_items.render_stored(stored_line_items)
        or line_items.render_selection(item, quantity, unit_price, total)
    local progress = positions and positions[id]
    start_object(sale, buyer, id, line_items_json, state)
    append_optional_field(',"version":', version, "")
    append_optional_field(',"reason":"', reason, '"')
    append_optional_field(',"expires_at":"', expires_at, '"')
    append_optional_field(',"coupon_error":"', coupon_error, '"')
    append_optional_field(',"rejected_item":"', rejected_item, '"')
    append_optional_field(',"refunded_total":"', refunded_total, '"')
    append_optional_field(',"choice":', total ~= "" and choice, "")
    append_optional_field(',"presale":"', presale, '"')
    if lapsed ~= "" then
        buffer:put(',"lapsed":true')
    end
    if total ~= "" then
        buffer:put(',"total":"', total, '","currency":"', sale.currency, '"')
    end
    if state == "held" and sale.checkout_before ~= "" then
        buffer:put(',"checkout_url":"', sale.checkout_before, id, sale.checkout_after, '"')
    end
    if sequence ~= "" then
        append_waitlist_fields(sale, id, waitlist_name, sequence, progress)
    end
    return finish_object(sale, state, progress and progress.position)
end

--- Returns the entry that is a buyer's result: the open order, else the newest paid one, else the newest.
---@param entries string
---@return string
function order_view.select_result(entries)
    if not string.find(entries, ";", 1, true) then
        return entries
    end
    local selected_entry, max_priority = nil, -1
    for entry in record.iterate_entries(entries) do
        local state = record.get_state(entry)
        -- A claim has a lower priority than a committed open order, because it will be rejected as a duplicate.
        local priority = state == "queued" and 3 or record.OPEN_STATES[state] and 4 or state == "paid" and 2
            or record.is_duplicate(entry) and 0 or 1
        -- Entries compare by creation time, which is the prefix of the id.
        if priority > max_priority or (priority == max_priority and entry > selected_entry) then
            selected_entry, max_priority = entry, priority
        end
    end
    return selected_entry
end

return order_view
