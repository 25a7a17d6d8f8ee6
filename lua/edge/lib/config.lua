-- The settings that the edge role has validated and written: luaConfig in worker/internal/role/edge.
local file = assert(io.open(ngx.config.prefix() .. "config.json"))
local config = require("cjson").decode(file:read("*a"))
file:close()

return config
