-- A pass is an HMAC that proves that a buyer has solved a sale's captcha. Any edge can verify it without I/O.
local base64 = require("ngx.base64")
local access_lists = require("edge.auth.access_lists")
local config = require("edge.lib.config")
local crypto = require("edge.lib.crypto")

local captcha_pass = {}

local mac_key = crypto.create_key("captcha pass " .. config.intake_secret)

-- The message is unambiguous, because a sale id cannot contain a space.
local function build_message(sale, buyer)
    return sale.id .. " " .. buyer
end

---@param sale table
---@param buyer string
---@return string
function captcha_pass.issue_pass(sale, buyer)
    return base64.encode_base64url(crypto.sign_message(mac_key, build_message(sale, buyer)))
end

local function is_exempt(claims)
    return claims.skip_captcha == true or access_lists.is_allowed(claims.sub)
end

--- Returns an error code if the request requires a pass and its Seckill-Pass header is missing or invalid.
---@param sale table
---@param claims table of the buyer token
---@return string|nil
function captcha_pass.check_pass(sale, claims)
    if not sale.captcha then
        return nil
    end
    local pass = ngx.var.http_seckill_pass
    local signature = pass and base64.decode_base64url(pass)
    local is_valid = signature and crypto.verify_message(mac_key, build_message(sale, claims.sub), signature)
    return not is_valid and not is_exempt(claims) and "captcha_required" or nil
end

return captcha_pass
