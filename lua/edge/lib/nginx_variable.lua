-- Reads an nginx variable without copying it. ngx.var creates a Lua string, which for a value that is long and
-- different in every request costs more than verifying its signature.
require("resty.core.var") -- declares ngx_http_lua_ffi_var_get
local ffi = require("ffi")
local get_request = require("resty.core.base").get_request

local C = ffi.C

local nginx_variable = {}

local MAX_NAME_BYTES = 64
local lowercase_name = ffi.new("char[?]", MAX_NAME_BYTES)
local data, length, error_message = ffi.new("char *[1]"), ffi.new("size_t[1]"), ffi.new("char *[1]")

--- Returns a pointer that is valid until the request ends, and a length, which is 0 if the variable is not set.
---@param name string of at most MAX_NAME_BYTES
---@return ffi.cdata*, integer
function nginx_variable.get_span(name)
    local is_set =
        C.ngx_http_lua_ffi_var_get(get_request(), name, #name, lowercase_name, 0, data, length, error_message) == 0
    return data[0], is_set and tonumber(length[0]) or 0
end

return nginx_variable
