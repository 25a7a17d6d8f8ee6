-- HMAC-SHA256 and random bytes, from the libcrypto that nginx is linked with.
local ffi = require("ffi")

ffi.cdef([[
void *HMAC_CTX_new(void);
int HMAC_Init_ex(void *context, const void *key, int length, const void *digest, void *engine);
int HMAC_Update(void *context, const void *data, size_t length);
int HMAC_Final(void *context, unsigned char *mac, unsigned int *length);
const void *EVP_sha256(void);
int CRYPTO_memcmp(const void *a, const void *b, size_t length);
int RAND_bytes(unsigned char *buffer, int length);
unsigned char *ngx_hex_dump(unsigned char *destination, const unsigned char *source, size_t length);
]])

local C = ffi.C

local crypto = {}

local MAC_BYTES = 32
crypto.MAC_BYTES = MAC_BYTES
local mac_buffer = ffi.new("unsigned char[?]", MAC_BYTES)

--- Returns an HMAC key. It is never freed.
---@param secret string
---@return ffi.cdata*
function crypto.create_key(secret)
    local context = C.HMAC_CTX_new()
    assert(C.HMAC_Init_ex(context, secret, #secret, C.EVP_sha256(), nil) == 1, "HMAC-SHA256 is not available")
    return context
end

local function compute_mac(key, data, length)
    return C.HMAC_Init_ex(key, nil, 0, nil, nil) == 1 and C.HMAC_Update(key, data, length) == 1
        and C.HMAC_Final(key, mac_buffer, nil) == 1
end

--- Returns the HMAC of message, as raw bytes.
---@param key ffi.cdata*
---@param message string
---@return string
function crypto.sign_message(key, message)
    assert(compute_mac(key, message, #message), "HMAC-SHA256 failed")
    return ffi.string(mac_buffer, MAC_BYTES)
end

--- Checks in constant time that the MAC_BYTES at signature are the HMAC of the length bytes at data.
---@param key ffi.cdata*
---@param data ffi.cdata*|string
---@param length integer
---@param signature ffi.cdata*|string
---@return boolean
function crypto.verify_span(key, data, length, signature)
    return compute_mac(key, data, length) and C.CRYPTO_memcmp(mac_buffer, signature, MAC_BYTES) == 0
end

--- Checks in constant time that signature is the HMAC of message.
---@param key ffi.cdata*
---@param message string
---@param signature string raw bytes
---@return boolean
function crypto.verify_message(key, message, signature)
    return #signature == MAC_BYTES and crypto.verify_span(key, message, #message, signature)
end

--- Returns byte_count random bytes as 2 * byte_count hexadecimal digits.
---@param byte_count integer
---@return string
function crypto.generate_random_hex(byte_count)
    local buffer = ffi.new("unsigned char[?]", 3 * byte_count)
    assert(C.RAND_bytes(buffer, byte_count) == 1, "RAND_bytes failed")
    C.ngx_hex_dump(buffer + byte_count, buffer, byte_count)
    return ffi.string(buffer + byte_count, 2 * byte_count)
end

return crypto
