-- Determines the presales of which a buyer is a member: by the token's claim presales, or by an invitation list.
local access_lists = require("edge.auth.access_lists")
local redis_clock = require("edge.lib.redis_clock")

local presales = {}

-- Redis or MySQL decides whether the sale is open, and its clock may be behind this worker's estimate.
local CLOCK_SKEW_MS = 5000

local function has_claim(claims, presale_id)
    if type(claims.presales) == "table" then
        for _, id in ipairs(claims.presales) do
            if id == presale_id then
                return true
            end
        end
    end
    return false
end

--- Returns the ids in the sale's order, or nil if there are none. The access lists must be loaded.
---@param sale table
---@param claims table of the buyer token
---@return string[]|nil
function presales.list_memberships(sale, claims)
    local ids
    for _, presale in ipairs(sale.presales) do
        if has_claim(claims, presale.id) or access_lists.is_invited_to_presale(sale, presale, claims.sub) then
            ids = ids or {}
            ids[#ids + 1] = presale.id
        end
    end
    return ids
end

--- Returns list_memberships before the sale's general opening, and nil afterwards.
---@param sale table
---@param claims table of the buyer token
---@return string[]|nil
function presales.list_active_memberships(sale, claims)
    if sale.presales[1] and redis_clock.get_time_ms() < sale.opens_ms + CLOCK_SKEW_MS then
        return presales.list_memberships(sale, claims)
    end
end

return presales
