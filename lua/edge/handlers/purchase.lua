-- POST /v1/sales/{sale}/orders
local record = require("shared.record")
local selection = require("shared.selection")
local access_lists = require("edge.auth.access_lists")
local captcha_pass = require("edge.auth.captcha_pass")
local presales = require("edge.auth.presales")
local status_cache = require("edge.cache.status_cache")
local coupons = require("edge.handlers.coupons")
local response = require("edge.lib.response")
local admission = require("edge.limits.admission")
local rate_limit = require("edge.limits.rate_limit")
local idempotency = require("edge.orders.idempotency")
local ledger_writer = require("edge.orders.ledger_writer")
local line_items = require("edge.orders.line_items")
local order_request = require("edge.orders.order_request")
local order_rules = require("edge.orders.order_rules")
local order_view = require("edge.orders.order_view")
local rejection = require("edge.orders.rejection")
local reservation = require("edge.orders.reservation")

local read_body, get_body_data, parse_body = ngx.req.read_body, ngx.req.get_body_data, order_request.parse_body

local purchase = {}

--- Returns an error code and a detail if the existing order in entry does not match the request.
local function check_conflict(entry, sale, request)
    if record.has_same_request(entry, request.id) then
        return nil
    elseif record.has_same_key(entry, request.id) then
        return "conflict", "the Idempotency-Key was used for a different request; send a new key"
    elseif not line_items.matches_request(entry, request.fields) then
        return "conflict", "you have an open order for another item or quantity; cancel it first"
    elseif request.fields.coupon == "" then
        return nil
    end
    local is_same_coupon = coupons.is_used_by_order(sale, entry:sub(1, record.ID_LENGTH), request.fields.coupon)
    if is_same_coupon == nil then
        return "unavailable"
    elseif not is_same_coupon then
        return "conflict", "you have an open order that was not placed with this coupon; cancel it first"
    end
end

local function send_order(entry, sale, request)
    local code, detail = check_conflict(entry, sale, request)
    if code then
        return response.send_problem(code, detail)
    end
    local status = ngx.HTTP_OK
    if entry:sub(1, record.ID_LENGTH) == request.id then
        status = record.get_state(entry) == "held" and ngx.HTTP_CREATED or ngx.HTTP_ACCEPTED
    end
    return response.send_json(status, order_view.render_entry(sale, request.buyer, entry))
end

local function describe_presale_cap(code, request)
    if code == "not_open" and request.selection ~= request.fields.selection then
        return "the presale has not opened, or has fewer units left than you asked for"
    end
end

local function submit_order(sale, request)
    local code, detail, retry_seconds = admission.admit_request(sale, request.buyer, admission.PURCHASE)
    if code then
        return response.send_problem(code, detail, retry_seconds)
    end
    local result, item
    result, code = reservation.reserve_units(sale, request)
    if result == "queued" then
        return response.send_json(ngx.HTTP_ACCEPTED, order_view.render_claim(sale, request))
    elseif result then
        code, item = rejection.parse_result(result)
    elseif code == "redis_unavailable" or code == "redis_outcome_unknown" then
        result, code, detail, item = ledger_writer.create_order(sale, request, code == "redis_outcome_unknown")
        code = code == "limit_reached" and detail or code -- the ledger's detail is the name of the limit
    end
    if code then
        return rejection.send_response(sale, code, detail or describe_presale_cap(code, request), item)
    end
    return send_order(result, sale, request)
end

---@param sale table
---@param claims table of the buyer token
function purchase.create_order(sale, claims)
    read_body()
    local access_error = access_lists.check_access(sale, claims.sub) or captcha_pass.check_pass(sale, claims)
    if access_error then
        return response.send_problem(access_error)
    end
    local code, detail, retry_seconds = rate_limit.check_purchase_rate(claims.sub)
    if code then
        return response.send_problem(code, detail, retry_seconds)
    end
    local fields, err, item = parse_body(get_body_data() or "")
    if not fields then
        return rejection.send_response(sale, "invalid_request", err, item)
    end
    local idempotency_key
    idempotency_key, err = idempotency.read_key()
    if idempotency_key == nil then
        return response.send_problem("invalid_request", err)
    end
    code, detail, item = order_rules.check_request(sale, fields)
    if code then
        return rejection.send_response(sale, code, detail, item)
    end
    local presale_ids = presales.list_active_memberships(sale, claims)
    code, item = status_cache.check_purchase(sale, fields, claims.sub, presale_ids)
    if code then
        return rejection.send_response(sale, code, nil, item)
    end
    local request = { buyer = claims.sub, fields = fields, selection = fields.selection, tags = false, id = false }
    if presale_ids then
        request.selection = selection.append_presales(fields.selection, presale_ids)
    end
    request.tags = idempotency_key and idempotency.derive_tags(sale.id, idempotency_key, request)
    return submit_order(sale, request)
end

return purchase
