-- Limits the concurrency and the rate of one type of call in this worker.
---@class Throttle
local Throttle = {}
Throttle.__index = Throttle

---@param max_concurrency integer
---@param max_per_second integer
---@return Throttle
function Throttle.new(max_concurrency, max_per_second)
    return setmetatable({
        free_slots = max_concurrency, max_per_second = max_per_second, current_second = 0, call_count = 0,
    }, Throttle)
end

local function release_slot(self, ok, ...)
    self.free_slots = self.free_slots + 1
    if not ok then
        error((...), 0)
    end
    return ...
end

--- Returns the results of callback(...), or nil and "overloaded" without calling it.
---@param callback function
---@param ... any
---@return any ...
function Throttle:run_call(callback, ...)
    if self.current_second ~= ngx.time() then
        self.current_second, self.call_count = ngx.time(), 0
    end
    if self.free_slots == 0 or self.call_count == self.max_per_second then
        return nil, "overloaded"
    end
    self.free_slots, self.call_count = self.free_slots - 1, self.call_count + 1
    return release_slot(self, pcall(callback, ...))
end

return Throttle
