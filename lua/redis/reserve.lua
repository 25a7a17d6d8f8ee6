#!lua
-- Turns order requests into claims: available units become queued, and the claims are appended to the pending list.
-- An id with the key tag of an existing order, or with an alias of it, changes nothing, and its result is that order.
-- ARGV[1]  {sale, max_backlog, deadline_ms, ids, buyers, hashes, items, quantities, coupons, optional_coupons}
--          items, quantities: each request's selection, which is reserved all or nothing
--          After deadline_ms the edge may have responded without Redis, so the script changes nothing.
-- reply    {stale}, {expired, now_ms} or {results, backlog, claims, now_ms}
--          results: for each request "queued", an error code, the name of an exceeded limit, or an existing entry;
--                   ":ITEM" follows a code or limit that an item caused
--          claims: the message for the intake, absent if no request was accepted
local wire = require("contract.wire")
local record = require("shared.record")
local buyer_rules = require("redis.lib.buyer_rules")
local buyers = require("redis.lib.buyers")
local demand = require("redis.lib.demand")
local inventory = require("redis.lib.inventory")
local queued_units = require("redis.lib.queued_units")
local sale = require("redis.lib.sale")

local request = cjson.decode(ARGV[1])
local projection = sale.read_projection()
if not projection then
    return cjson.encode({ stale = true })
end
local rules, now_ms, backlog = projection.rules, projection.now_ms, projection.backlog
if now_ms > request.deadline_ms then
    return cjson.encode({ expired = true, now_ms = now_ms })
end

-- Plans by quantity and then by selection.
local plans = setmetatable({}, { __index = function(plans_by_quantity, quantity)
    plans_by_quantity[quantity] = setmetatable({}, { __index = function(plans_by_text, text)
        plans_by_text[text] = demand.build_plan(projection, text, quantity)
        return plans_by_text[text]
    end })
    return plans_by_quantity[quantity]
end })

local accepted_count, max_accepted_count = 0, request.max_backlog - backlog

--- Returns the existing entry that is the request's result, or else the rejection by the buyer's limits, if any.
local function check_history(plan, entries, id, text, quantity)
    local buyer_history = require("redis.lib.buyer_history")
    local existing_entry = buyer_history.find_result(entries, id, text, quantity)
    if existing_entry or plan.rejection then
        return existing_entry
    end
    local exceeded_limit, paid_line_items = buyer_history.compute_usage(rules, entries)
    return nil, exceeded_limit or buyer_rules.check_carts(rules, plan.carts, paid_line_items)
end

--- Subtracts a plan's demand from the stock and returns the claim's template, or returns nil and the rejection.
local function reserve_demand(plan, limit_rejection)
    if plan.rejection then
        return nil, plan.rejection
    end
    local template, first_demand = plan.templates[1], plan.demands[1]
    if template.presale then
        template = demand.select_presale(plan)
    end
    if not template or limit_rejection then
        return nil, template and limit_rejection or "not_open"
    end
    for i = 1, #first_demand do
        local entry = first_demand[i]
        if entry.stock.available < entry.units then
            local stock_rejection = demand.check_stock(projection, plan)
            if stock_rejection then
                return nil, stock_rejection
            end
            break
        end
    end
    if accepted_count >= max_accepted_count then
        return nil, "overloaded"
    end
    for i = 1, #first_demand do
        local entry = first_demand[i]
        entry.stock.available = entry.stock.available - entry.quantity
    end
    if template.presale then
        template.presale.stock.available = template.presale.stock.available - template.presale.units
    end
    return template
end

local epoch_prefix = projection.epoch .. ";"
local record_keys, stored_records = buyers.load_records(request.buyers)
local results, updated_records, keys_and_values, new_buyer_hashes = {}, {}, {}, {}
-- The request's arrays are compacted in place to the accepted requests, and become the message.
local ids, buyer_ids, selections = request.ids, request.buyers, request.items
local quantities, coupons = request.quantities, request.coupons

for i = 1, #record_keys do
    local id, key, quantity = ids[i], record_keys[i], quantities[i]
    local entries = updated_records[key] or stored_records[i]
    entries = entries and record.get_entries(entries, epoch_prefix)
    local plan = plans[quantity][selections[i]]
    local only_stock, template, result = plan.only_stock, nil, nil
    if entries then
        local limit_rejection
        result, limit_rejection = check_history(plan, entries, id, selections[i], quantity)
        if not result then
            template, result = reserve_demand(plan, limit_rejection)
        end
    elseif only_stock and only_stock.available >= quantity and accepted_count < max_accepted_count then
        -- Fast path: reserve_demand for the most common request, without the call and the loops.
        template, only_stock.available = plan.templates[1], only_stock.available - quantity
    else
        template, result = reserve_demand(plan, plan.limit_rejection)
    end
    if template then
        result, accepted_count, template.claim_count = "queued", accepted_count + 1, template.claim_count + 1
        local new_record
        if entries then
            new_record = epoch_prefix .. entries .. ";" .. id .. template.suffix
        else
            new_record = epoch_prefix .. id .. template.suffix
            new_buyer_hashes[#new_buyer_hashes + 1] = request.hashes[i]
        end
        updated_records[key], selections[accepted_count] = new_record, template.text
        keys_and_values[2 * accepted_count - 1], keys_and_values[2 * accepted_count] = key, new_record
        if accepted_count < i then
            ids[accepted_count], buyer_ids[accepted_count] = id, buyer_ids[i]
            quantities[accepted_count], coupons[accepted_count] = quantity, coupons[i]
        end
    end
    results[i] = result
end

if accepted_count == 0 then
    return cjson.encode({ results = results, backlog = backlog, now_ms = now_ms })
end

for i = accepted_count + 1, #record_keys do
    ids[i], buyer_ids[i], selections[i], quantities[i], coupons[i] = nil, nil, nil, nil, nil
end
local units_by_key, prices = {}, {}
for _, template in ipairs(demand.list_used_templates()) do
    queued_units.add_claims(units_by_key, template.selection, template.claim_count)
    for _, line_items in ipairs(template.carts) do
        for _, line_item in ipairs(line_items) do
            prices[line_item.item] = inventory.get_item(line_item.item).price
        end
    end
end
local message = cjson.encode({
    v = wire.version, sale = request.sale, at = now_ms, prices = prices,
    ids = ids, buyers = buyer_ids, items = selections, quantities = quantities, coupons = coupons,
    optional_coupons = request.optional_coupons,
})
redis.call("RPUSH", KEYS[1] .. wire.keys.pending, message)
buyers.store_records(keys_and_values)
backlog = backlog + accepted_count
redis.call("HSET", KEYS[1], "backlog", backlog, "logged", buyers.append_log(projection.log_length, new_buyer_hashes))
queued_units.update_counters(units_by_key, 1)
return cjson.encode({ results = results, backlog = backlog, claims = message, now_ms = now_ms })
