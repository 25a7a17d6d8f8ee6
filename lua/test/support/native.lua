-- The C functions that nginx provides to the edge: the system's libcrypto, zlib and PCRE2, and nginx's own encoders.
local ffi = require("ffi")

ffi.cdef([[
typedef struct { size_t len; const unsigned char *data; } ngx_str_t;
uint32_t crc32(unsigned long crc, const void *bytes, unsigned int length);
int EVP_EncodeBlock(char *output, const char *input, int length);
int EVP_DecodeBlock(char *output, const char *input, int length);
void *pcre2_compile_8(const char *pattern, size_t length, uint32_t options, int *code, size_t *offset, void *context);
void *pcre2_match_data_create_8(uint32_t pair_count, void *context);
int pcre2_match_8(void *regex, const char *subject, size_t length, size_t offset, uint32_t options, void *match_data,
    void *context);
size_t *pcre2_get_ovector_pointer_8(void *match_data);
]])

local C = ffi.C

-- The handles are retained, because a library is unloaded when its handle is collected.
local native = { libraries = {} }
for i, name in ipairs({ "libcrypto.so.3", "libz.so.1", "libpcre2-8.so.0" }) do
    native.libraries[i] = ffi.load(name, true)
end

function native.compute_crc32(bytes)
    return C.crc32(0, bytes, #bytes)
end

function native.encode_base64url(bytes)
    local output = ffi.new("char[?]", 2 * #bytes + 5)
    local base64 = ffi.string(output, C.EVP_EncodeBlock(output, bytes, #bytes))
    return (base64:gsub("[+/=]", { ["+"] = "-", ["/"] = "_", ["="] = "" }))
end

--- Like nginx's decoder, it ignores everything from the first "=", and returns nil for other invalid input.
function native.decode_base64url(encoded_text)
    local digits = encoded_text:match("^[^=]*")
    if digits:find("[^%w_-]") or #digits % 4 == 1 then
        return nil
    end
    local base64 = digits:gsub("[_-]", { ["-"] = "+", ["_"] = "/" }) .. ("A"):rep(-#digits % 4)
    local output = ffi.new("char[?]", #base64 + 1)
    C.EVP_DecodeBlock(output, base64, #base64)
    return ffi.string(output, math.floor(#digits * 3 / 4))
end

local PCRE2_CASELESS, PCRE2_UTF, MAX_CAPTURES = 0x8, 0x80000, 8
local match_data = C.pcre2_match_data_create_8(MAX_CAPTURES, nil)

--- Implements ngx.re.match with the options i and u. The result has only the captures that matched.
function native.match_regex(subject, pattern, options)
    local flags = (options:find("i") and PCRE2_CASELESS or 0) + (options:find("u") and PCRE2_UTF or 0)
    local regex = C.pcre2_compile_8(pattern, #pattern, flags, ffi.new("int[1]"), ffi.new("size_t[1]"), nil)
    assert(regex ~= nil, "invalid regular expression " .. pattern)
    local pair_count = C.pcre2_match_8(regex, subject, #subject, 0, 0, match_data, nil)
    if pair_count < 0 then
        return nil
    end
    local offsets, captures = C.pcre2_get_ovector_pointer_8(match_data), {}
    for i = 0, pair_count - 1 do
        captures[i] = subject:sub(tonumber(offsets[2 * i]) + 1, tonumber(offsets[2 * i + 1]))
    end
    return captures
end

local nginx_symbols = {}

function nginx_symbols.ngx_hex_dump(destination, source, length)
    local hex = ffi.string(source, length):gsub(".", function(byte) return ("%02x"):format(byte:byte()) end)
    ffi.copy(destination, hex, #hex)
end

function nginx_symbols.ngx_decode_base64url(destination, source)
    local bytes = native.decode_base64url(ffi.string(source.data, source.len))
    if not bytes then
        return -1
    end
    ffi.copy(ffi.cast("char *", destination.data), bytes, #bytes)
    destination.len = #bytes
    return 0
end

-- busted memoizes ffi.typeof by its first argument only, so the type parameter is added to it as a comment.
local function create_ctype(declaration, parameter)
    return ffi.typeof(declaration .. " // " .. tostring(parameter), unpack({ parameter }))
end

--- The module ffi, with nginx's symbols added to ffi.C.
native.ffi = setmetatable({
    C = setmetatable(nginx_symbols, { __index = C }), typeof = create_ctype,
}, { __index = ffi })

return native
