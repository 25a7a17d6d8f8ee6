-- GET /v1/sales/{sale}/result
local result_cache = require("edge.cache.result_cache")
local response = require("edge.lib.response")
local admission = require("edge.limits.admission")
local rate_limit = require("edge.limits.rate_limit")
local order_reader = require("edge.orders.order_reader")
local order_view = require("edge.orders.order_view")

local result = {}

local function send_uncached_result(sale, buyer, order_id)
    local entry, positions_or_code, detail
    if order_id then
        entry, positions_or_code, detail = order_reader.find_entry(sale, buyer, order_id)
    else
        entry, positions_or_code = order_reader.read_entries(sale, buyer)
        entry = entry and order_view.select_result(entry)
    end
    if entry == nil then
        return response.send_problem(positions_or_code, detail)
    elseif not entry then
        return response.send_json(ngx.HTTP_OK, '{"state":"none"}')
    end
    local body = order_view.render_entry(sale, buyer, entry, positions_or_code)
    result_cache.store_result(sale, buyer, entry, body)
    return response.send_json(ngx.HTTP_OK, body)
end

---@param sale table
---@param claims table of the buyer token
function result.get_result(sale, claims)
    local buyer, order_id = claims.sub, ngx.var.arg_order
    local code, detail, retry_seconds = rate_limit.check_poll_rate(buyer)
    if code then
        return response.send_problem(code, detail, retry_seconds)
    end
    local body = result_cache.get_result(sale, buyer, order_id)
    if body then
        return response.send_json(ngx.HTTP_OK, body)
    end
    code, detail, retry_seconds = admission.admit_request(sale, buyer, admission.READ)
    if code then
        return response.send_problem(code, detail, retry_seconds)
    end
    return send_uncached_result(sale, buyer, order_id)
end

return result
