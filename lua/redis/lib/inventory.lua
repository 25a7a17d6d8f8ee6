-- Reads items and quotas from the sale's hash, each at most once in a script call.
local inventory = {}

---@class Item
---@field id string
---@field price string in minor units
---@field quotas string[] keys
---@field limit integer the most units of this item for one buyer
---@field requires string[]|nil set for an add-on

local items, quotas, prefetched_fields = {}, {}, {}

--- Returns false if the sale has no such item.
---@param id string
---@return Item|false
function inventory.get_item(id)
    if items[id] == nil then
        -- Most items have their own stock, which is therefore read by the same command.
        local fields = redis.call("HMGET", KEYS[1], "quota:" .. id, "count:" .. id, "queued:" .. id, "item:" .. id)
        items[id], prefetched_fields[id] = fields[4] and cjson.decode(fields[4]), fields
    end
    return items[id]
end

--- Returns the sale's items in the document's order. It fails if the hash lacks one.
---@return Item[]
function inventory.list_items()
    local listed_items = {}
    for i, id in ipairs(cjson.decode(redis.call("HGET", KEYS[1], "items"))) do
        listed_items[i] = inventory.get_item(id) or error("the sale's hash lacks the field item:" .. id)
    end
    return listed_items
end

--- Fails if the hash lacks the quota.
---@param key string
---@return Quota
function inventory.get_quota(key)
    if not quotas[key] then
        local steps, counts, queued = unpack(prefetched_fields[key]
            or redis.call("HMGET", KEYS[1], "quota:" .. key, "count:" .. key, "queued:" .. key))
        if not (steps and counts) then
            error("the sale's hash lacks the field quota:" .. key .. " or count:" .. key)
        end
        quotas[key] = { steps = cjson.decode(steps), counts = cjson.decode(counts) }
        quotas[key].counts.queued = tonumber(queued) or 0
    end
    return quotas[key]
end

---@return table<string, Quota> by key
function inventory.get_all_quotas()
    local quotas_by_key = {}
    for _, key in ipairs(cjson.decode(redis.call("HGET", KEYS[1], "quotas"))) do
        quotas_by_key[key] = inventory.get_quota(key)
    end
    return quotas_by_key
end

return inventory
