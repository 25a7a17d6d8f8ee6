-- POST /v1/sales/{sale}/coupons/check, and the comparison of a coupon code with an order's. Both call an intake.
local access_lists = require("edge.auth.access_lists")
local intake = require("edge.clients.intake")
local config = require("edge.lib.config")
local json = require("edge.lib.json")
local response = require("edge.lib.response")
local text = require("edge.lib.text")
local admission = require("edge.limits.admission")
local Throttle = require("edge.limits.throttle")
local TokenBuckets = require("edge.limits.token_buckets")

local coupons = {}

-- Ten checks, then one every 30 s: enough to correct a typing error, and too few to guess a code.
local CHECK_POLICY, check_buckets = { per_second = 1 / 30, burst_seconds = 9 * 30 }, TokenBuckets.new(2 ^ 17)
local check_throttle, compare_throttle = Throttle.new(4, 200), Throttle.new(8, 200)

local function call_intake(throttle, sale, action, request)
    local path = "/v1/sales/" .. sale.id .. "/coupons/" .. action
    return throttle:run_call(intake.send_request, "POST", path, json.encode(request))
end

local function read_coupon_code()
    ngx.req.read_body()
    local body = json.decode(ngx.req.get_body_data() or "")
    local coupon = type(body) == "table" and next(body, (next(body))) == nil and body.coupon
    return coupon ~= "" and text.is_valid(coupon, config.max_coupon_bytes) and coupon
end

---@param sale table
---@param claims table of the buyer token
function coupons.check_coupon(sale, claims)
    local coupon, access_error = read_coupon_code(), access_lists.check_access(sale, claims.sub)
    if access_error then
        return response.send_problem(access_error)
    elseif not coupon then
        return response.send_problem("invalid_request",
            'the body must be {"coupon": CODE}, with a code of 1 to ' .. config.max_coupon_bytes .. " bytes")
    end
    local wait_seconds = check_buckets:take_token(claims.sub, CHECK_POLICY)
    if wait_seconds then
        return response.send_problem("rate_limited", "too many coupon checks", math.ceil(wait_seconds))
    end
    local code, detail, retry_seconds = admission.admit_request(sale, claims.sub, admission.READ)
    if code then
        return response.send_problem(code, detail, retry_seconds)
    end
    local result
    result, code, detail = call_intake(check_throttle, sale, "check", { coupon = coupon })
    if not result then
        return response.send_problem(code, detail)
    end
    return response.send_json(ngx.HTTP_OK, json.encode(result))
end

--- Returns whether the order was created with coupon, or nil if the intake call fails.
---@param sale table
---@param order_id string
---@param coupon string
---@return boolean|nil
function coupons.is_used_by_order(sale, order_id, coupon)
    local result = call_intake(compare_throttle, sale, "compare", { id = order_id, coupon = coupon })
    return result and result.is_same
end

return coupons
