-- GET /v1/sales/{sale}/orders
local record = require("shared.record")
local access_lists = require("edge.auth.access_lists")
local presales = require("edge.auth.presales")
local response = require("edge.lib.response")
local admission = require("edge.limits.admission")
local rate_limit = require("edge.limits.rate_limit")
local order_reader = require("edge.orders.order_reader")
local order_view = require("edge.orders.order_view")

local order_list = {}

local function render_orders(sale, claims, entries, positions)
    local orders = {}
    for entry in record.iterate_entries(entries) do
        orders[#orders + 1] = order_view.render_entry(sale, claims.sub, entry, positions)
    end
    table.sort(orders) -- by creation time, which is the prefix of the first field, id
    local presale_ids = presales.list_memberships(sale, claims)
    return '{"orders":[' .. table.concat(orders, ",") .. '],"presales":['
        .. (presale_ids and '"' .. table.concat(presale_ids, '","') .. '"' or "") .. "]}"
end

---@param sale table
---@param claims table of the buyer token
function order_list.list_orders(sale, claims)
    local code, detail, retry_seconds = rate_limit.check_poll_rate(claims.sub)
    if not code then
        code, detail, retry_seconds = admission.admit_request(sale, claims.sub, admission.READ)
    end
    if code then
        return response.send_problem(code, detail, retry_seconds)
    elseif sale.presales[1] and not access_lists.is_loaded() and not access_lists.wait_until_loaded() then
        return response.send_problem("unavailable")
    end
    local entries, positions_or_code = order_reader.read_entries(sale, claims.sub)
    if entries == nil then
        return response.send_problem(positions_or_code)
    end
    return response.send_json(ngx.HTTP_OK, render_orders(sale, claims, entries or "", positions_or_code))
end

return order_list
