-- Computes poll_after_ms, the delay before a client's next poll.
local load_shedding = require("edge.limits.load_shedding")

local poll_interval = {}

local INTERVAL_MS_BY_STATE = { status = 1000, queued = 250, held = 2000, waiting = 5000 }
local FIRST_POSITION_MS, PER_POSITION_MS, MAX_INTERVAL_MS = 1000, 10, 20000
local MULTIPLIER_BY_TIER = {
    [load_shedding.NORMAL] = 1, [load_shedding.SLOWED] = 2, [load_shedding.ESSENTIAL] = 4,
    [load_shedding.OVERLOADED] = 8,
}

--- Returns nil for an order that is not open.
---@param sale table
---@param state string an order's state, or "status" for the sale's status
---@param position integer|nil in the waitlist
---@return integer|nil
function poll_interval.get_interval_ms(sale, state, position)
    local base_ms = position and FIRST_POSITION_MS + PER_POSITION_MS * (position - 1) or INTERVAL_MS_BY_STATE[state]
    return base_ms and math.min(MAX_INTERVAL_MS, base_ms * MULTIPLIER_BY_TIER[load_shedding.get_tier(sale)])
end

return poll_interval
