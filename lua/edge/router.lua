-- Routes a request to its handler, after authenticating the buyer and looking up the sale.
local buyer_token = require("edge.auth.buyer_token")
local catalog = require("edge.cache.catalog")
local cancel = require("edge.handlers.cancel")
local captcha = require("edge.handlers.captcha")
local coupons = require("edge.handlers.coupons")
local draw = require("edge.handlers.draw")
local order_list = require("edge.handlers.order_list")
local public = require("edge.handlers.public")
local purchase = require("edge.handlers.purchase")
local result = require("edge.handlers.result")
local response = require("edge.lib.response")
local traffic = require("edge.telemetry.traffic")

local var, get_method = ngx.var, ngx.req.get_method

local router = {}

local SALE_ID_CAPTURE = "([%w][%w_.-]*)"
local SALE_PATH = "^/v1/sales/" .. SALE_ID_CAPTURE

local GLOBAL_SCOPE = { has_sale = false, requires_token = false }
local SALE_SCOPE = { has_sale = true, requires_token = false }
local BUYER_SCOPE = { has_sale = true, requires_token = true }

-- { method, pattern, handler, scope, name }
-- A handler's arguments are the sale, the token's claims and the pattern's last capture, where the route has them.
-- It returns the outcome from edge.lib.response, which is counted under the route's name.
local ROUTES = {
    { "POST", SALE_PATH .. "/orders$", purchase.create_order, BUYER_SCOPE, "buy" },
    { "GET", SALE_PATH .. "/orders$", order_list.list_orders, BUYER_SCOPE, "result" },
    { "POST", SALE_PATH .. "/coupons/check$", coupons.check_coupon, BUYER_SCOPE, "coupon" },
    { "GET", SALE_PATH .. "/result$", result.get_result, BUYER_SCOPE, "result" },
    { "POST", SALE_PATH .. "/orders/([^/]+)/cancel$", cancel.cancel_order, BUYER_SCOPE, "cancel" },
    { "GET", SALE_PATH .. "$", public.get_status, SALE_SCOPE, "status" },
    { "GET", SALE_PATH .. "/draw$", draw.get_draw, SALE_SCOPE, "draw" },
    { "GET", "^/s/" .. SALE_ID_CAPTURE .. "/?$", public.get_page, SALE_SCOPE, "page" },
    { "GET", "^/assets/.+$", public.get_asset, GLOBAL_SCOPE, "asset" },
    { "GET", "^/v1/time$", public.get_time, GLOBAL_SCOPE, "time" },
    { "POST", SALE_PATH .. "/captcha$", captcha.create_challenge, BUYER_SCOPE, "captcha" },
    { "GET", SALE_PATH .. "/captcha/([^/]+)/audio$", captcha.get_audio, BUYER_SCOPE, "captcha" },
    { "POST", SALE_PATH .. "/captcha/([^/]+)/answer$", captcha.verify_answer, BUYER_SCOPE, "captcha" },
    { "GET", "^/healthz$", public.get_health, GLOBAL_SCOPE, "other" },
    { "GET", "^/readyz$", public.get_readiness, GLOBAL_SCOPE, "other" },
}

-- Only paths whose sole variable segment is an existing sale are cached, so clients cannot grow the table.
local targets_by_path = {}

--- Returns the first match from start_index. Its field alternative is the next match, which has another method.
local function match_route(path, start_index)
    for index = start_index, #ROUTES do
        local route = ROUTES[index]
        local first_capture, second_capture = string.match(path, route[2])
        if first_capture then
            local scope = route[4]
            return {
                method = route[1], handler = route[3], requires_token = scope.requires_token, sale = false,
                name = route[5], alternative = match_route(path, index + 1) or false,
                sale_id = scope.has_sale and first_capture,
                argument = second_capture or (not scope.has_sale and first_capture),
            }
        end
    end
end

local function handle_unsupported_method(target, method)
    if method == "OPTIONS" then
        return response.send_no_content() -- nginx adds the CORS headers
    end
    local allowed_methods = target.method .. (target.alternative and ", " .. target.alternative.method or "")
    ngx.header["Allow"] = allowed_methods
    return response.send_problem("method_not_allowed", "use " .. allowed_methods)
end

local function accepts_method(target, method)
    return method == target.method or (method == "HEAD" and target.method == "GET")
end

local function dispatch_request(path, first_target, target, method)
    if not accepts_method(target, method) then
        return handle_unsupported_method(target, method)
    end
    local claims, err
    if target.requires_token then
        claims, err = buyer_token.authenticate_request()
        if not claims then
            return response.send_problem("unauthenticated", err)
        end
    end
    local sale = target.sale
    if target.sale_id and (not sale or sale.is_deleted) then
        sale, err = catalog.get_sale(target.sale_id)
        if not sale then
            target.sale, targets_by_path[path] = false, nil
            return response.send_problem(err, err == "not_found" and "there is no such sale" or nil)
        end
        target.sale, targets_by_path[path] = sale, not target.argument and first_target or nil
    end
    return target.handler(sale, claims, target.argument)
end

function router.handle_request()
    local path = var.uri
    local first_target = targets_by_path[path] or match_route(path, 1)
    if not first_target then
        return traffic.count_response(nil, "other", response.send_problem("not_found", "there is no such path"))
    end
    local target, method = first_target, get_method()
    if target.alternative and accepts_method(target.alternative, method) then
        target = target.alternative
    end
    local outcome = dispatch_request(path, first_target, target, method) or "ok"
    return traffic.count_response(target.sale or catalog.get_cached_sale(target.sale_id), target.name, outcome)
end

--- Handles a request that nginx has rejected and redirected with error_page.
function router.handle_nginx_error()
    return traffic.count_response(nil, "other", response.send_nginx_error())
end

return router
