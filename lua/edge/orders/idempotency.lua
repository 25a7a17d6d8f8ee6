-- Derives the key tag and the request tag of an order id from the purchase's Idempotency-Key. The key needs no other
-- storage: Redis and the ledger detect a retry by comparing the tags of the buyer's orders.
local ffi = require("ffi")
local config = require("edge.lib.config")
local crypto = require("edge.lib.crypto")

local idempotency = {}

local MAX_KEY_BYTES, KEY_TAG_BYTES, REQUEST_TAG_BYTES = 255, 6, 4
local TAG_DIGITS = 2 * (KEY_TAG_BYTES + REQUEST_TAG_BYTES)
local mac_key = crypto.create_key("idempotency " .. config.intake_secret)
local hex_buffer = ffi.new("unsigned char[?]", TAG_DIGITS)

--- Returns the Idempotency-Key header, false if it is absent, or nil and an error message if it is invalid.
---@return string|false|nil, string|nil
function idempotency.read_key()
    local key = ngx.var.http_idempotency_key
    if not key or key == "" then
        return false
    elseif #key > MAX_KEY_BYTES or ngx.re.find(key, "[^!-~]", "jo") then
        return nil, "Idempotency-Key must be 1 to " .. MAX_KEY_BYTES .. " visible ASCII characters"
    end
    return key
end

--- Returns the two tags as 20 hexadecimal digits. They are MACs, so that a draw's published ids identify no buyer.
---@param sale_id string
---@param key string
---@param request OrderRequest
---@return string
function idempotency.derive_tags(sale_id, key, request)
    -- The messages are unambiguous, because only their last field can contain a space.
    local key_mac = crypto.sign_message(mac_key, sale_id .. " " .. key .. " " .. request.buyer)
    -- The buyer's presales are not part of the request: a retry after the general opening has none.
    local fields = request.fields
    local request_mac = crypto.sign_message(mac_key, key_mac .. fields.selection .. " " .. fields.quantity
        .. (fields.coupon_optional and " optional " or " required ") .. fields.coupon)
    ffi.C.ngx_hex_dump(hex_buffer, key_mac, KEY_TAG_BYTES)
    ffi.C.ngx_hex_dump(hex_buffer + 2 * KEY_TAG_BYTES, request_mac, REQUEST_TAG_BYTES)
    return ffi.string(hex_buffer, TAG_DIGITS)
end

return idempotency
