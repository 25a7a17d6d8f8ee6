-- Validates strings from requests and tokens.
local re_find = ngx.re.find

local text = {}

--- Returns true if value is a UTF-8 string of at most max_bytes. Go replaces invalid bytes, so two ids could collide.
---@param value any
---@param max_bytes integer
---@return boolean
function text.is_valid(value, max_bytes)
    return type(value) == "string" and #value <= max_bytes and re_find(value, "^", "jou") ~= nil
end

return text
