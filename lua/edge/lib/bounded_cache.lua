-- A cache that is emptied when it is full. Unlike in an LRU cache, a hit is one table lookup: cache.values[key].
---@class BoundedCache
---@field values table
local BoundedCache = {}
BoundedCache.__index = BoundedCache

---@param max_entries integer
---@return BoundedCache
function BoundedCache.new(max_entries)
    return setmetatable({ values = {}, entry_count = 0, max_entries = max_entries }, BoundedCache)
end

--- Stores value under a key that is absent, and returns value.
---@param key string
---@param value any
---@return any
function BoundedCache:store_value(key, value)
    if self.entry_count == self.max_entries then
        self.values, self.entry_count = {}, 0
    end
    self.values[key], self.entry_count = value, self.entry_count + 1
    return value
end

return BoundedCache
