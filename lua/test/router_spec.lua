-- Requests through the router and the handlers, with stubs for the catalog, Redis and the intake.
local cjson = require("cjson")
local fake_nginx = require("test.support.fake_nginx")
local fixtures = require("test.support.fixtures")

local build_entry = fixtures.build_entry

describe("router", function()
    local worker, sale, script_stubs, intake_stubs, downstream_calls, presales_by_buyer

    before_each(function()
        worker, sale = fake_nginx.start_worker(), fixtures.build_sale()
        script_stubs, intake_stubs, downstream_calls, presales_by_buyer = {}, {}, {}, {}
        package.loaded["edge.cache.catalog"] = {
            get_sale = function(id) return id == sale.id and sale or nil, "not_found" end,
            get_cached_sale = function() end,
            wait_for_refresh = function() end,
        }
        package.loaded["edge.clients.redis"] = { run_script = function(name, _, argument)
            table.insert(downstream_calls, name)
            return script_stubs[name](argument)
        end }
        package.loaded["edge.clients.intake"] = { send_request = function(_, path, body)
            local endpoint = path:match("[^/]*$")
            table.insert(downstream_calls, "/" .. endpoint)
            return intake_stubs[endpoint](body)
        end }
    end)

    --- Returns the response's status and decoded body.
    local function send_request(method, path, buyer, body)
        worker.request_method, worker.request_body = method, body
        ngx.var.uri, ngx.var.binary_remote_addr = path, "\127\0\0\1"
        ngx.var.http_authorization = buyer
            and fixtures.build_authorization({ sub = buyer, presales = presales_by_buyer[buyer] })
        local task = worker.scheduler:spawn_task(0, require("edge.router").handle_request)
        worker.scheduler:advance_time(0.06)
        assert.same({}, worker.log_lines)
        assert.is_true(task.is_done)
        return ngx.status, cjson.decode(worker.response_body)
    end

    local function send_purchase(buyer)
        return send_request("POST", "/v1/sales/drop/orders", buyer, '{"item":"eu42"}')
    end

    local function assert_problem(expected_code, status, body)
        assert.same({ expected_code, status }, { body.code, body.status })
    end

    local function stub_reserve_result(result)
        script_stubs.reserve = function() return { results = { result }, backlog = 0 } end
    end

    it("rejects an unknown path, an unknown sale, an unsupported method and a missing token locally", function()
        assert_problem("not_found", send_request("GET", "/v2"))
        assert_problem("not_found", send_request("GET", "/v1/sales/other"))
        assert_problem("method_not_allowed", send_request("DELETE", "/v1/sales/drop/orders", "ann"))
        assert.equal("POST, GET", ngx.header["Allow"])
        assert_problem("unauthenticated", send_purchase(nil))
        assert.same({}, downstream_calls)
    end)

    it("returns 202 for an accepted claim, and forwards the message to the intake", function()
        local order_id, forwarded_body
        script_stubs.reserve = function(argument)
            order_id = argument.ids[1]
            return { results = { "queued" }, backlog = 1, claims = "message" }
        end
        intake_stubs.claims = function(body) forwarded_body = body end
        local status, order = send_purchase("ann")
        assert.same({ 202, order_id, "queued", "message" }, { status, order.id, order.state, forwarded_body })
    end)

    it("returns an open order with the same units, and a conflict for other units", function()
        stub_reserve_result(build_entry({ state = "held" }))
        assert.equal(200, (send_purchase("ann")))
        stub_reserve_result(build_entry({ state = "held", quantity = 2 }))
        assert_problem("conflict", send_purchase("ann"))
    end)

    it("serves sold_out from the status cache, except to a buyer with an order or after the entry expires", function()
        stub_reserve_result("sold_out")
        script_stubs.status = function(cursor)
            return {
                status = { revision = 1 }, cursor = 1, now_ms = ngx.now() * 1000, error_codes = { eu42 = "sold_out" },
                log = fixtures.build_log_segment("e1", { "ann" }, cursor),
            }
        end
        assert_problem("sold_out", send_purchase("bob"))
        assert_problem("sold_out", send_purchase("cat"))
        assert.same({ "reserve", "status" }, downstream_calls)

        stub_reserve_result(build_entry({ state = "held" }))
        assert.equal(200, (send_purchase("ann")))
        worker.scheduler:advance_time(0.5)
        assert.equal(200, (send_purchase("cat")))
    end)

    local CART = '{"line_items":[{"item":"eu42","quantity":2},{"item":"socks"}]}'

    local function post_order(buyer, body)
        return select(2, send_request("POST", "/v1/sales/drop/orders", buyer, body))
    end

    local function stub_status(error_codes, presale_error_codes)
        script_stubs.status = function(cursor)
            return {
                status = { revision = 1 }, cursor = 1, now_ms = ngx.now() * 1000, error_codes = error_codes,
                presale_refusals = presale_error_codes, log = fixtures.build_log_segment("e1", {}, cursor),
            }
        end
    end

    it("rejects a request that the sale's rules do not allow, without Redis", function()
        for body, expected in pairs({
            ['{"line_items":[{"item":"eu42"},{"item":"a*1"}]}'] = { "not_found", "a*1" },
            ['{"item":"pair"}'] = { "invalid_request", "pair" },
            ['{"line_items":[{"item":"eu42"},{"item":"eu43"},{"item":"socks"},{"item":"pair","quantity":2}]}'] =
                { "invalid_request", "pair" },
            ['{"choices":[{"item":"eu42"}]}'] = { "invalid_request" },
        }) do
            local problem = post_order("ann", body)
            assert.same(expected, { problem.code, problem.item })
        end
        assert.same({}, downstream_calls)
    end)

    it("applies an edit that the catalog has not loaded yet", function()
        sale.max_line_items = 1
        package.loaded["edge.cache.catalog"].wait_for_refresh = function() sale.max_line_items = 2 end
        stub_reserve_result("queued")
        assert.equal("queued", post_order("ann", CART).state)
    end)

    it("names the item and the rule of a rejection by Redis", function()
        for result, expected in pairs({
            ["insufficient_stock:eu42"] = { "insufficient_stock", "eu42", "Fewer units" },
            ["limit_per_buyer:eu42"] = { "limit_reached", "eu42", "the number of units that one buyer may have" },
            ["limit_per_buyer:eu43"] = { "limit_reached", "eu43", "2 of item eu43, and 4 of all items" },
            ["limit_per_buyer:socks"] = { "limit_reached", "socks", "3 of item socks$" },
            ["requirement_not_met:socks"] = { "requirement_not_met", "socks", "paid order: eu42, eu43" },
            ["max_lapsed_holds"] = { "limit_reached", nil, "max_lapsed_holds" },
        }) do
            stub_reserve_result(result)
            local problem = post_order(result, CART)
            assert.same({ expected[1], expected[2] }, { problem.code, problem.item })
            assert.matches(expected[3], problem.detail)
        end
    end)

    it("compares a repeated cart regardless of its order, and repeated choices in their order", function()
        sale.has_draw = true
        local choices = '{"choices":[{"item":"eu42"},{"item":"eu43"}]}'
        for i, case in ipairs({
            { { item = "socks*1+eu42*2" }, CART, true },
            { { item = "eu42*2+socks*1!members" }, CART, true },
            { { item = "eu42*2+socks*2" }, CART, false },
            { { item = "eu42", quantity = 2 }, CART, false },
            { { item = "eu42*2+socks*1" }, '{"item":"eu42","quantity":2}', false },
            { { item = "|eu42*1|eu43*1" }, choices, true },
            { { item = "|eu43*1|eu42*1" }, choices, false },
            { { item = "|eu42*1|eu43*1" }, '{"item":"eu42"}', false },
            { { item = "eu43", choice = 1 }, choices, true },
            { { item = "eu43", choice = 2 }, choices, false },
        }) do
            case[1].state = "waiting"
            stub_reserve_result(build_entry(case[1]))
            assert.equal(not case[3] and "conflict" or nil, post_order("buyer-" .. i, case[2]).code, i)
        end
    end)

    it("rejects a cart from the status cache if one item has an error, and choices if all have", function()
        sale.has_draw = true
        stub_reserve_result("sold_out:socks")
        stub_status({ socks = "sold_out", eu43 = "all_held" })
        post_order("ann", CART)
        local problem = post_order("bob", CART)
        assert.same({ "sold_out", "socks" }, { problem.code, problem.item })
        assert.equal("all_held", post_order("cat", '{"choices":[{"item":"eu43"},' .. CART .. "]}").code)
        assert.same({ "reserve", "status", "status" }, downstream_calls)
        stub_reserve_result("queued")
        assert.equal("queued", post_order("dan", '{"choices":[{"item":"eu43"},{"item":"eu42"}]}').state)
    end)

    it("sends only the members of an open presale to Redis, until the general opening", function()
        sale.presales, sale.opens_ms = { { id = "press" }, { id = "members" } }, (ngx.now() + 60) * 1000
        presales_by_buyer = { member = { "members", "unknown" }, reporter = { "press" } }
        stub_reserve_result("not_open")
        stub_status({ eu42 = "not_open", eu43 = "not_open" }, { members = { eu43 = "sold_out" } })
        send_purchase("ann")
        local problem = post_order("bob", '{"item":"eu42"}')
        assert.same({ "not_open" }, { problem.code, problem.item })
        assert_problem("not_open", send_purchase("reporter"))
        assert.equal("sold_out", post_order("member", '{"item":"eu43"}').code)
        assert.is_nil(table.concat(downstream_calls):find("reserve", 2, true))

        local selections = {}
        script_stubs.reserve = function(argument)
            table.insert(selections, argument.items[1])
            return { results = { "queued" }, backlog = 0 }
        end
        assert.equal(202, (send_purchase("member")))
        worker.scheduler:advance_time(70)
        assert.equal(202, (send_purchase("member")))
        assert.same({ "eu42!members", "eu42" }, selections)
    end)

    it("lists the buyer's presales, and rejects a claim that is not an array of strings", function()
        sale.presales = { { id = "press" }, { id = "members" } }
        presales_by_buyer = { ann = { "members", "press" }, cat = "members", dan = { 7 } }
        script_stubs.results = function() return { epoch = "e1", cursor = 1, records = { false } } end
        assert.same({ "press", "members" }, select(2, send_request("GET", "/v1/sales/drop/orders", "ann")).presales)
        send_request("GET", "/v1/sales/drop/orders", "bob")
        assert.equal('{"orders":[],"presales":[]}', worker.response_body)
        assert_problem("unauthenticated", send_purchase("cat"))
        assert_problem("unauthenticated", send_purchase("dan"))
    end)

    it("passes a cart to the fallback, and returns the item of its rejection", function()
        script_stubs.reserve = function() end
        intake_stubs.sell = function(body)
            assert.equal("eu42*2+socks*1", cjson.decode(body).item)
            return nil, "limit_reached", "limit_per_buyer", "socks"
        end
        local problem = post_order("ann", CART)
        assert.same({ "limit_reached", "limit_per_buyer", "socks" }, { problem.code, problem.limit, problem.item })
    end)

    it("falls back to the ledger with the same order id when the reserve script times out", function()
        local order_id, fallback_request
        script_stubs.reserve = function(argument)
            order_id = argument.ids[1]
            return nil, true
        end
        intake_stubs.sell = function(body)
            fallback_request = cjson.decode(body)
            return { entry = build_entry({ id = fallback_request.id, state = "held" }) }
        end
        assert.equal(201, (send_purchase("ann")))
        assert.same({ order_id, true }, { fallback_request.id, fallback_request.may_be_queued })
    end)

    it("returns unavailable, without the fallback, while the projection is being rebuilt", function()
        script_stubs.reserve = function() return { stale = true } end
        assert_problem("unavailable", send_purchase("ann"))
        assert.same({ "reserve" }, downstream_calls)
    end)

    it("returns unavailable for a recent order that the ledger lacks during a Redis outage", function()
        script_stubs.results = function() end
        intake_stubs.results = function() return { records = { false } } end
        ngx.var.arg_order = fixtures.build_order_id(ngx.now() * 1000)
        assert_problem("unavailable", send_request("GET", "/v1/sales/drop/result", "ann"))
        worker.scheduler:advance_time(30)
        assert_problem("not_found", send_request("GET", "/v1/sales/drop/result", "ann"))
    end)

    it("caches an open order's result only under load", function()
        script_stubs.results = function()
            return { epoch = "e1", cursor = 1, records = { "e1;" .. build_entry({ state = "held" }) } }
        end
        for _, backlog in ipairs({ 0, 0, 800, 800, 800 }) do
            require("edge.limits.load_shedding").record_backlog(sale, backlog)
            local _, order = send_request("GET", "/v1/sales/drop/result", "ann")
            assert.equal("held", order.state)
        end
        assert.same({ "results", "results", "results" }, downstream_calls)
    end)

    it("cancels through the ledger only an order that can still change", function()
        local path, stored_state = "/v1/sales/drop/orders/" .. fixtures.build_order_id(1) .. "/cancel", "expired"
        script_stubs.results = function()
            return { epoch = "e1", cursor = 1, records = { "e1;" .. build_entry({ state = stored_state }) } }
        end
        intake_stubs.cancel = function() return { entry = build_entry({ state = "cancelled" }) } end
        assert.equal("expired", select(2, send_request("POST", path, "ann")).state)
        stored_state = "held"
        assert.equal("cancelled", select(2, send_request("POST", path, "ann")).state)
        assert.same({ "results", "results", "/cancel" }, downstream_calls)
    end)
end)
