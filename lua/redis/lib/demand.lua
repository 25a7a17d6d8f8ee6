-- Resolves selections to their demand on quotas, for one call of reserve.lua. Most requests of a batch are equal, so
-- everything that does not depend on the buyer is computed once for each distinct selection.
local record = require("shared.record")
local sale_status = require("shared.sale_status")
local selection = require("shared.selection")
local buyer_rules = require("redis.lib.buyer_rules")
local inventory = require("redis.lib.inventory")

local demand = {}

---@class DemandEntry one quota of one line item
---@field item string
---@field stock QuotaStock shared by all entries of the quota
---@field quantity integer of the line item
---@field units integer quantity plus what the earlier line items take from the same quota

---@class ClaimTemplate what equal claims have in common
---@field text string the selection, with the claim's presale if it has one
---@field suffix string the claim's entry without its id
---@field carts LineItem[][] those of the plan
---@field selection Selection
---@field presale { stock: QuotaStock, units: integer }|nil the demand on the presale's max_units
---@field claim_count integer

---@class Plan
---@field rejection string|nil for every buyer; no other field is set then
---@field carts LineItem[][] the line items, or each choice
---@field demands DemandEntry[][] for each cart
---@field limit_rejection string|nil for a buyer who has no paid order
---@field templates ClaimTemplate[] before the general opening one for each open presale of the buyer, and otherwise one
---@field only_stock QuotaStock|nil set if, for a buyer without orders, this one quota decides the request

local stocks, templates = {}, {}

local function get_stock(key, now_ms)
    stocks[key] = stocks[key] or sale_status.compute_stock(inventory.get_quota(key), now_ms)
    return stocks[key]
end

--- Returns nil and the item's id if an item is unknown.
local function compute_demand(line_items, now_ms)
    local entries, units_by_key = {}, {}
    for _, line_item in ipairs(line_items) do
        local item, quantity = inventory.get_item(line_item.item), line_item.quantity
        if not item then
            return nil, line_item.item
        end
        for _, key in ipairs(item.quotas) do
            units_by_key[key] = (units_by_key[key] or 0) + quantity
            entries[#entries + 1] =
                { item = item.id, stock = get_stock(key, now_ms), quantity = quantity, units = units_by_key[key] }
        end
    end
    return entries
end

local function create_template(text, quantity, carts, presale_ids)
    text = presale_ids and selection.append_presales(text, presale_ids) or text
    templates[#templates + 1] = {
        text = text, suffix = record.build_claim_suffix(text, quantity), claim_count = 0, carts = carts,
        selection = { line_items = carts[1], presales = presale_ids },
    }
    return templates[#templates]
end

--- Returns the templates whose claim_count is above 0.
---@return ClaimTemplate[]
function demand.list_used_templates()
    local used_templates = {}
    for _, template in ipairs(templates) do
        used_templates[#used_templates + 1] = template.claim_count > 0 and template or nil
    end
    return used_templates
end

--- Returns, in the document's order, the presales among presale_ids that have opened.
local function list_open_presales(projection, presale_ids)
    local presales = {}
    for _, presale in ipairs(projection.rules.presales or {}) do
        for _, id in ipairs(presale_ids) do
            if id == presale.id and projection.now_ms >= presale.opens_ms then
                presales[#presales + 1] = presale
            end
        end
    end
    return presales
end

---@param projection Projection
---@param requested_text string a selection, with all presales of the buyer
---@param quantity integer
---@return Plan
function demand.build_plan(projection, requested_text, quantity)
    local text, presale_ids = selection.split_presales(requested_text)
    local presales = projection.error_code == "not_open" and presale_ids and list_open_presales(projection, presale_ids)
    if projection.error_code and not (presales and presales[1]) then
        return { rejection = projection.error_code }
    end
    local parsed = selection.parse(text, quantity)
    local plan = { carts = parsed.choices or { parsed.line_items }, demands = {}, templates = {} }
    for i, line_items in ipairs(plan.carts) do
        local entries, unknown_item = compute_demand(line_items, projection.now_ms)
        if not entries then
            return { rejection = "not_found:" .. unknown_item }
        end
        plan.demands[i] = entries
    end
    plan.limit_rejection = buyer_rules.check_carts(projection.rules, plan.carts, {})
    if not presales then
        plan.templates[1] = create_template(text, quantity, plan.carts)
        plan.only_stock = not plan.limit_rejection and #plan.demands[1] == 1 and plan.demands[1][1].stock or nil
        return plan
    end
    local main_units = buyer_rules.count_main_units(parsed.line_items)
    for i, presale in ipairs(presales) do
        plan.templates[i] = create_template(text, quantity, plan.carts, { presale.id })
        plan.templates[i].presale = { stock = get_stock(presale.quota, projection.now_ms), units = main_units }
    end
    return plan
end

--- Returns the template of the first presale whose max_units allows the claim, or nil.
---@param plan Plan
---@return ClaimTemplate|nil
function demand.select_presale(plan)
    for _, template in ipairs(plan.templates) do
        if template.presale.stock.available >= template.presale.units then
            return template
        end
    end
end

--- Returns the rejection for the first item that can be neither reserved nor waited for, by its worst quota.
local function find_shortage(projection, entries)
    local code, item
    for _, entry in ipairs(entries) do
        if code and entry.item ~= item then
            break
        end
        local entry_code = sale_status.check_stock(projection.rules, entry.stock, entry.units, projection.now_ms)
        code, item = sale_status.select_worse_error(code, entry_code), entry.item
    end
    return code and code .. ":" .. item
end

--- Returns the rejection of the first cart, unless some cart of the plan can be reserved or wait.
---@param projection Projection
---@param plan Plan
---@return string|nil
function demand.check_stock(projection, plan)
    local first_rejection
    for _, entries in ipairs(plan.demands) do
        local rejection = find_shortage(projection, entries)
        if not rejection then
            return nil
        end
        first_rejection = first_rejection or rejection
    end
    return first_rejection
end

return demand
