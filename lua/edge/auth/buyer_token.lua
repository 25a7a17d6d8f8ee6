-- Verifies buyer tokens: JWTs that the shop has signed with HS256.
require("ngx.base64") -- declares ngx_decode_base64url
local ffi = require("ffi")
local config = require("edge.lib.config")
local crypto = require("edge.lib.crypto")
local json = require("edge.lib.json")
local nginx_variable = require("edge.lib.nginx_variable")
local text = require("edge.lib.text")

ffi.cdef([[
int memcmp(const void *a, const void *b, size_t length);
char *memchr(const void *data, int byte, size_t length);
]])

local C, sub = ffi.C, string.sub

local buyer_token = {}

local SCHEME, AUDIENCE = "bearer ", "seckill"
local MALFORMED_JWT_MESSAGE = "the token is not a JWT: expected three parts separated by dots"
local BYTE_POINTER, DOT = ffi.typeof("const unsigned char *"), string.byte(".")
-- Tolerated clock skew, so that a token is valid as soon as it is issued.
local NOT_BEFORE_LEEWAY_SECONDS = 60
-- As seconds this is the year 33658, and as milliseconds the year 2001, so a larger value is not in seconds.
local MAX_TIME_SECONDS = 1e12

local current_key = crypto.create_key(config.buyer_secrets[1])
local previous_key = config.buyer_secrets[2] and crypto.create_key(config.buyer_secrets[2])

-- The token is parsed through pointers, because each substring would be one more allocation.
local MAX_TOKEN_BYTES = 16384
local buffer = ffi.new("unsigned char[?]", MAX_TOKEN_BYTES)
local encoded_string, decoded_string = ffi.new("ngx_str_t"), ffi.new("ngx_str_t", { data = buffer })

--- Decodes into buffer, and returns the decoded length, or nil if the input is invalid.
local function decode_base64url(data, length)
    encoded_string.data, encoded_string.len = ffi.cast(BYTE_POINTER, data), length
    return C.ngx_decode_base64url(decoded_string, encoded_string) == 0 and tonumber(decoded_string.len) or nil
end

local function decode_object(data, length)
    local decoded_length = decode_base64url(data, length)
    local object = decoded_length and json.decode(ffi.string(buffer, decoded_length))
    return type(object) == "table" and object or nil
end

-- The last valid scheme and JWT header, including the first dot. They are the same in all tokens of one shop.
local cached_prefix

--- Returns an error message if the scheme or the JWT header is invalid. Otherwise it sets cached_prefix.
local function validate_prefix(bytes, length)
    local authorization = length > 0 and ffi.string(bytes, length) or ""
    if sub(authorization, 1, #SCHEME):lower() ~= SCHEME then
        return "send the buyer token as Authorization: Bearer TOKEN"
    end
    if #authorization > MAX_TOKEN_BYTES then
        return "the Authorization header exceeds " .. MAX_TOKEN_BYTES .. " bytes"
    end
    local prefix = authorization:match("^[^.]*%.")
    if not prefix then
        return MALFORMED_JWT_MESSAGE
    end
    local header = decode_object(bytes + #SCHEME, #prefix - #SCHEME - 1)
    if not header then
        return "the token's header is not base64url-encoded JSON"
    elseif header.alg ~= "HS256" then
        return "the token's alg must be HS256"
    elseif header.crit then
        return "the token's header has crit, and no extension is supported"
    end
    cached_prefix = prefix
end

local function has_cached_prefix(bytes, length)
    return cached_prefix and length > #cached_prefix and length <= MAX_TOKEN_BYTES
        and C.memcmp(bytes, cached_prefix, #cached_prefix) == 0
end

-- nginx's decoder accepts padding, and any value in the last digit's two unused bits. These two checks restrict a
-- signature to its canonical encoding.
local SIGNATURE_DIGITS, CANONICAL_LAST_DIGITS = 43, {}
for digit in ("AEIMQUYcgkosw048"):gmatch(".") do
    CANONICAL_LAST_DIGITS[digit:byte()] = true
end

local function has_valid_signature(bytes, signature_offset, length)
    local signed_length = signature_offset - 1 - #SCHEME
    return length - signature_offset == SIGNATURE_DIGITS and CANONICAL_LAST_DIGITS[bytes[length - 1]]
        and decode_base64url(bytes + signature_offset, SIGNATURE_DIGITS) == crypto.MAC_BYTES
        and (crypto.verify_span(current_key, bytes + #SCHEME, signed_length, buffer)
            or (previous_key and crypto.verify_span(previous_key, bytes + #SCHEME, signed_length, buffer)))
end

local function contains_audience(audiences)
    if type(audiences) == "table" then
        for _, audience in ipairs(audiences) do
            if audience == AUDIENCE then
                return true
            end
        end
    end
    return false
end

--- Returns name if that claim is a number too large to be a time in seconds.
---@param claims table
---@param name string
---@return string|false
local function check_time_unit(claims, name)
    return type(claims[name]) == "number" and claims[name] >= MAX_TIME_SECONDS and name
end

local function is_string_array(value)
    if type(value) ~= "table" then
        return false
    end
    for index, element in pairs(value) do
        if type(index) ~= "number" or type(element) ~= "string" then
            return false
        end
    end
    return true
end

--- Returns an error message if a claim is invalid.
local function validate_claims(claims)
    local now = ngx.now()
    local claim_name = check_time_unit(claims, "exp") or check_time_unit(claims, "nbf")
        or check_time_unit(claims, "iat")
    if claim_name then
        return "the token's " .. claim_name .. " must be in seconds since 1970, not in milliseconds or a smaller unit"
    elseif type(claims.exp) ~= "number" then
        return "the token's exp must be a number of seconds"
    elseif claims.exp <= now then
        return "the token has expired"
    elseif claims.nbf ~= nil and (type(claims.nbf) ~= "number" or claims.nbf > now + NOT_BEFORE_LEEWAY_SECONDS) then
        return "the token's nbf must be a number of seconds that is not in the future"
    elseif claims.aud ~= AUDIENCE and not contains_audience(claims.aud) then
        return "the token's aud must be seckill, or an array that contains it"
    elseif claims.sub == "" or not text.is_valid(claims.sub, config.max_buyer_bytes) then
        return "the token's sub must be a string of 1 to " .. config.max_buyer_bytes .. " bytes of UTF-8"
    elseif string.find(claims.sub, config.erased_prefix, 1, true) == 1 then
        return "the token's sub must not start with " .. config.erased_prefix .. ", the prefix of erased buyers"
    elseif claims.presales ~= nil and claims.presales ~= json.null and not is_string_array(claims.presales) then
        return "the token's presales must be an array of presale ids"
    end
end

--- Verifies the token in the Authorization header. Its claim sub is the buyer.
---@return table|nil claims, string|nil error
function buyer_token.authenticate_request()
    local bytes, length = nginx_variable.get_span("http_authorization")
    local err = not has_cached_prefix(bytes, length) and validate_prefix(bytes, length)
    if err then
        return nil, err
    end
    local payload_offset = #cached_prefix
    local second_dot = C.memchr(bytes + payload_offset, DOT, length - payload_offset)
    if second_dot == nil then
        return nil, MALFORMED_JWT_MESSAGE
    end
    local signature_offset = tonumber(second_dot - bytes) + 1
    if not has_valid_signature(bytes, signature_offset, length) then
        return nil, "the token's signature does not match the buyer secret"
    end
    local claims = decode_object(bytes + payload_offset, signature_offset - payload_offset - 1)
    if not claims then
        return nil, "the token's claims are not a base64url-encoded JSON object"
    end
    err = validate_claims(claims)
    if err then
        return nil, err
    end
    return claims
end

return buyer_token
