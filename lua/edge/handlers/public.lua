-- The routes that require no buyer token, except the draw.
local access_lists = require("edge.auth.access_lists")
local catalog = require("edge.cache.catalog")
local status_cache = require("edge.cache.status_cache")
local redis_clock = require("edge.lib.redis_clock")
local response = require("edge.lib.response")

local public = {}

---@param sale table
function public.get_page(sale)
    return response.send_file(sale.page)
end

---@param path string
function public.get_asset(_, _, path)
    local file, code = catalog.get_asset(path)
    if not file then
        return response.send_problem(code)
    end
    return response.send_file(file)
end

---@param sale table
function public.get_status(sale)
    local body, code = status_cache.get_status_body(sale)
    if not body then
        return response.send_problem(code)
    end
    return response.send_json(ngx.HTTP_OK, body, "public, max-age=1")
end

function public.get_time()
    ngx.update_time()
    return response.send_json(ngx.HTTP_OK, '{"now_ms":' .. redis_clock.get_time_ms() .. "}")
end

function public.get_health()
    return response.send_json(ngx.HTTP_OK, '{"ok":true}')
end

--- An edge is ready once it has loaded the catalog and the access lists. It stays ready during an outage of another
--- server, because it can still respond.
function public.get_readiness()
    if not catalog.is_loaded() or not access_lists.is_loaded() then
        return response.send_problem("unavailable", "the sales and the lists are not yet loaded from an intake")
    end
    return public.get_health()
end

return public
