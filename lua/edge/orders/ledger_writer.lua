-- The two writes that bypass Redis and the queue, and reach the ledger synchronously through an intake.
local intake = require("edge.clients.intake")
local json = require("edge.lib.json")
local Throttle = require("edge.limits.throttle")

local ledger_writer = {}

-- The limits are per worker and sale, so that one sale's load does not starve another sale.
local MAX_CONCURRENT_PURCHASES, MAX_PURCHASES_PER_SECOND = 16, 200
local MAX_CONCURRENT_CANCELS, MAX_CANCELS_PER_SECOND = 256, 5000

local function post_change(throttle, sale, action, body)
    local path = "/v1/sales/" .. sale.id .. action
    local result, code, detail, item = throttle:run_call(intake.send_request, "POST", path, json.encode(body))
    return result and result.entry, code, detail, item
end

--- The fallback for an unavailable Redis. It reuses the reservation's order id, because that script may still run.
---@param sale table
---@param request OrderRequest
---@param may_be_queued boolean whether Redis may have accepted the claim
---@return string|nil entry, string|nil error_code, string|nil detail, string|nil item
function ledger_writer.create_order(sale, request, may_be_queued)
    sale.fallback_throttle = sale.fallback_throttle or Throttle.new(MAX_CONCURRENT_PURCHASES, MAX_PURCHASES_PER_SECOND)
    sale.last_fallback_at = ngx.now()
    local fields = request.fields
    return post_change(sale.fallback_throttle, sale, "/sell", {
        id = request.id, buyer = request.buyer, item = request.selection, quantity = fields.quantity,
        coupon = fields.coupon, coupon_optional = fields.coupon_optional, may_be_queued = may_be_queued,
    })
end

---@param sale table
---@param buyer string
---@param order_id string
---@return string|nil entry, string|nil error_code, string|nil detail
function ledger_writer.cancel_order(sale, buyer, order_id)
    sale.cancel_throttle = sale.cancel_throttle or Throttle.new(MAX_CONCURRENT_CANCELS, MAX_CANCELS_PER_SECOND)
    return post_change(sale.cancel_throttle, sale, "/cancel", { buyer = buyer, id = order_id })
end

return ledger_writer
