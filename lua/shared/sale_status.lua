-- Computes a sale's state, item availability and public status. It is the only implementation: the Redis scripts call
-- it with the projection, and Go's package wire calls it with the ledger's data. So it uses only plain Lua 5.1.
local sale_status = {}

---@class SaleRules
---@field opens_ms integer
---@field closes_ms integer
---@field draw_ms integer 0 if the sale has no draw
---@field paused boolean
---@field closed boolean
---@field max_waiting integer the waitlist's capacity in units
---@field max_entries integer replaces max_waiting before draw_ms
---@field waits_for_refunds boolean whether a waiting order may count on units that are paid
---@field limit integer the sale's limit_per_buyer
---@field presales { id: string, opens_ms: integer, opens_at: string, quota: string }[]|nil

---@class StockStep
---@field ms integer
---@field at string|nil the same time in RFC 3339, absent for the initial stock
---@field released integer cumulative stock from that time

---@class Quota
---@field steps StockStep[] in time order, starting with the initial stock
---@field counts { taken: integer, paid: integer, waiting: integer, queued: integer, spare: integer|nil }

---@class QuotaStock
---@field available integer units that a new order can take now; negative if demand exceeds stock
---@field bypassed integer by how much available exceeds released minus taken, waiting and queued units. It is above 0
---                        while waiting orders leave units spare because they are short of another quota.
---@field total integer the stock including all waves
---@field unsold integer total minus paid units
---@field next_step StockStep|nil

local MAX_TTL_MS = 3600000
local SEVERITIES = { insufficient_stock = 1, all_held = 2, sold_out = 3 }

---@param rules SaleRules
---@param now_ms integer
---@return string state, string|nil error_code of every purchase in that state
function sale_status.get_state(rules, now_ms)
    if rules.closed or now_ms >= rules.closes_ms then
        return "closed", "closed"
    elseif rules.paused then
        return "paused", "paused"
    elseif now_ms < rules.opens_ms then
        return "scheduled", "not_open"
    end
    return "open"
end

---@param quota Quota
---@param now_ms integer
---@return QuotaStock
function sale_status.compute_stock(quota, now_ms)
    local steps, counts, index = quota.steps, quota.counts, 1
    while steps[index + 1] and steps[index + 1].ms <= now_ms do
        index = index + 1
    end
    local free, total = steps[index].released - counts.taken, steps[#steps].released
    local claimable = math.min(free, math.max(counts.spare or 0, free - counts.waiting))
    return {
        next_step = steps[index + 1], total = total, unsold = total - counts.paid,
        available = claimable - counts.queued, bypassed = claimable - (free - counts.waiting),
    }
end

--- Returns an error code if units of one quota can be neither reserved nor added to the waitlist.
---@param rules SaleRules
---@param stock QuotaStock
---@param units integer
---@param now_ms integer
---@return string|nil
function sale_status.check_stock(rules, stock, units, now_ms)
    local supply = rules.waits_for_refunds and stock.total or stock.unsold
    local waitlist_capacity = now_ms < rules.draw_ms and rules.max_entries or rules.max_waiting
    if stock.available >= units then
        return nil
    elseif supply <= 0 then
        return "sold_out"
    elseif rules.max_waiting > 0 and supply < units then
        return "insufficient_stock"
    elseif units - stock.available + stock.bypassed <= waitlist_capacity then
        return nil
    end
    return stock.available > 0 and "insufficient_stock" or stock.unsold > 0 and "all_held" or "sold_out"
end

--- Returns the more severe of two results of check_stock.
---@param first string|nil
---@param second string|nil
---@return string|nil
function sale_status.select_worse_error(first, second)
    return (SEVERITIES[second] or 0) > (SEVERITIES[first] or 0) and second or first
end

--- Returns an item's entry in the public status, and the error code for one unit.
local function build_item_status(rules, item, stocks, now_ms)
    local stock_error, is_available, is_fully_paid = nil, true, false
    for _, key in ipairs(item.quotas) do
        local stock = stocks[key]
        stock_error = sale_status.select_worse_error(stock_error, sale_status.check_stock(rules, stock, 1, now_ms))
        is_available = is_available and (stock.available > 0 or now_ms < rules.draw_ms)
        is_fully_paid = is_fully_paid or stock.unsold <= 0
    end
    is_available = is_available and not stock_error
    return {
        id = item.id, availability = is_available and "available" or is_fully_paid and "sold_out" or "all_held",
        joinable = (not is_available and not stock_error) or nil,
    }, stock_error
end

--- Returns the presales' entries in the public status, and stock_errors by the id of each presale that accepts orders.
local function build_presale_statuses(rules, stocks, stock_errors, now_ms)
    local state, statuses, refusals = sale_status.get_state(rules, now_ms), {}, {}
    for i, presale in ipairs(rules.presales) do
        local presale_state = (state == "closed" or now_ms >= rules.opens_ms) and "ended"
            or now_ms < presale.opens_ms and "scheduled" or stocks[presale.quota].available <= 0 and "full" or "open"
        statuses[i] = { id = presale.id, opens_at = presale.opens_at, state = presale_state }
        refusals[presale.id] = presale_state == "open" and state == "scheduled" and stock_errors or nil
    end
    return statuses, next(refusals) and refusals
end

local function compute_ttl_ms(rules, next_step, now_ms)
    local ttl_ms, timestamps = MAX_TTL_MS, { rules.opens_ms, rules.closes_ms, rules.draw_ms }
    timestamps[4] = next_step and next_step.ms or 0
    for _, presale in ipairs(rules.presales or {}) do
        timestamps[#timestamps + 1] = presale.opens_ms
    end
    for _, timestamp in ipairs(timestamps) do
        if timestamp > now_ms then
            ttl_ms = math.min(ttl_ms, timestamp - now_ms)
        end
    end
    return ttl_ms
end

---@class SaleSnapshot
---@field rules SaleRules
---@field public table the fields of the status that change only with the revision
---@field items { id: string, quotas: string[] }[]
---@field quotas table<string, Quota> by key: those of the items and of the presales
---@field now_ms integer

--- error_codes has, by item, the error for a buyer who has no order and is in no presale. presale_refusals has the same
--- by presale id, for its members, or is nil if no presale accepts orders. ttl_ms is the time until the next opening,
--- wave, draw or close. status.next_wave_at is nil where the API has null.
---@param snapshot SaleSnapshot
---@return table status, table<string, string> error_codes, integer ttl_ms, table|nil presale_refusals
function sale_status.build_status(snapshot)
    local rules, now_ms = snapshot.rules, snapshot.now_ms
    local state, state_error = sale_status.get_state(rules, now_ms)
    local status, stocks, next_step = { state = state, items = {} }, {}, nil
    for name, value in pairs(snapshot.public) do
        status[name] = value
    end
    for key, quota in pairs(snapshot.quotas) do
        stocks[key] = sale_status.compute_stock(quota, now_ms)
    end
    local error_codes, stock_errors, presale_refusals = {}, {}, nil
    for i, item in ipairs(snapshot.items) do
        local item_status, stock_error = build_item_status(rules, item, stocks, now_ms)
        status.items[i] = item_status
        stock_errors[item.id], error_codes[item.id] = stock_error, state_error or stock_error
        for _, key in ipairs(item.quotas) do
            local step = stocks[key].next_step
            if step and (not next_step or step.ms < next_step.ms) then
                next_step = step
            end
        end
    end
    if rules.presales then
        status.presales, presale_refusals = build_presale_statuses(rules, stocks, stock_errors, now_ms)
    end
    status.next_wave_at = next_step and state ~= "closed" and next_step.at or nil
    return status, error_codes, compute_ttl_ms(rules, next_step, now_ms), presale_refusals
end

return sale_status
