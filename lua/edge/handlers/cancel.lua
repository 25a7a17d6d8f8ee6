-- POST /v1/sales/{sale}/orders/{id}/cancel
local record = require("shared.record")
local response = require("edge.lib.response")
local admission = require("edge.limits.admission")
local rate_limit = require("edge.limits.rate_limit")
local ledger_writer = require("edge.orders.ledger_writer")
local order_reader = require("edge.orders.order_reader")
local order_view = require("edge.orders.order_view")

local cancel = {}

local function submit_cancellation(sale, buyer, order_id)
    -- The ledger is called only for an order that exists and can still change.
    local entry, code, detail = order_reader.find_entry(sale, buyer, order_id)
    if not entry then
        return response.send_problem(code, detail)
    end
    local state = record.get_state(entry)
    if record.OPEN_STATES[state] or state == "paid" then
        entry, code, detail = ledger_writer.cancel_order(sale, buyer, order_id:lower())
    end
    if not entry then
        return response.send_problem(code, detail)
    end
    return response.send_json(ngx.HTTP_OK, order_view.render_entry(sale, buyer, entry))
end

---@param sale table
---@param claims table of the buyer token
---@param order_id string
function cancel.cancel_order(sale, claims, order_id)
    local code, detail, retry_seconds = rate_limit.check_poll_rate(claims.sub)
    if not code then
        -- A cancellation has the priority of a purchase, because it releases stock.
        code, detail, retry_seconds = admission.admit_request(sale, claims.sub, admission.PURCHASE)
    end
    if code then
        return response.send_problem(code, detail, retry_seconds)
    end
    return submit_cancellation(sale, claims.sub, order_id)
end

return cancel
