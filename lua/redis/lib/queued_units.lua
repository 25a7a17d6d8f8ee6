-- The counters of the units in claims: the fields queued:KEY of the sale's hash. Choices count as their first.
--   ITEM           an item's units, which are also those of its own stock
--   ITEM!PRESALE   the part of them that was claimed in a presale
--   @QUOTA         the sum of the items that take from a shared quota
--   !PRESALE       the sum of ITEM!PRESALE over the items that are not add-ons
-- The first two depend only on the claims. The sums also depend on the rules, so they are recomputed after an edit.
local PRESALE_PREFIX = require("contract.wire").presale_quota_prefix
local inventory = require("redis.lib.inventory")

local queued_units = {}

local function add_units(units_by_key, key, units)
    units_by_key[key] = (units_by_key[key] or 0) + units
end

local function add_to_shared_quotas(units_by_key, item, units)
    for _, key in ipairs(item.quotas) do
        if key ~= item.id then
            add_units(units_by_key, key, units)
        end
    end
end

--- Adds the units of claim_count equal claims to units_by_key. An item that an edit has removed counts toward no sum.
---@param units_by_key table<string, integer>
---@param claim Selection with at most one presale
---@param claim_count integer
function queued_units.add_claims(units_by_key, claim, claim_count)
    local presale_key = claim.presales and PRESALE_PREFIX .. claim.presales[1]
    for _, line_item in ipairs(claim.line_items) do
        local item, units = inventory.get_item(line_item.item), line_item.quantity * claim_count
        add_units(units_by_key, line_item.item, units)
        if item then
            add_to_shared_quotas(units_by_key, item, units)
        end
        if presale_key then
            add_units(units_by_key, line_item.item .. presale_key, units)
            add_units(units_by_key, presale_key, item and not item.requires and units or 0)
        end
    end
end

---@param key string
---@return integer
function queued_units.read_counter(key)
    return tonumber(redis.call("HGET", KEYS[1], "queued:" .. key)) or 0
end

---@param units_by_key table<string, integer>
---@param sign 1|-1
function queued_units.update_counters(units_by_key, sign)
    for key, units in pairs(units_by_key) do
        if units ~= 0 then
            redis.call("HINCRBY", KEYS[1], "queued:" .. key, sign * units)
        end
    end
end

--- Recomputes the sums for new rules.
---@param items table<string, Item> by id
---@param quota_keys string[]
---@param presales { quota: string }[]
function queued_units.recompute_sums(items, quota_keys, presales)
    local sums = {}
    for id, item in pairs(items) do
        local units = queued_units.read_counter(id)
        add_to_shared_quotas(sums, item, units)
        if units ~= 0 and not item.requires then
            for _, presale in ipairs(presales) do
                add_units(sums, presale.quota, queued_units.read_counter(id .. presale.quota))
            end
        end
    end
    for _, key in ipairs(quota_keys) do
        if not items[key] then
            redis.call("HSET", KEYS[1], "queued:" .. key, sums[key] or 0)
        end
    end
end

return queued_units
