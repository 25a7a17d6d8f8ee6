-- Estimates Redis's clock, which opens and closes sales and can differ from the local clock.
local redis_clock = {}

-- A sample with a longer round trip is too imprecise, and is discarded.
local MAX_ROUND_TRIP_SECONDS = 0.05

local offset_seconds = 0

--- Updates the offset from a time that Redis read between sent_at and now.
---@param redis_time_ms integer
---@param sent_at number
function redis_clock.record_sample(redis_time_ms, sent_at)
    if ngx.now() - sent_at <= MAX_ROUND_TRIP_SECONDS then
        offset_seconds = redis_time_ms / 1000 - (sent_at + ngx.now()) / 2
    end
end

---@return integer
function redis_clock.get_time_ms()
    return math.floor((ngx.now() + offset_seconds) * 1000)
end

return redis_clock
