local cjson = require("cjson")
local fake_nginx = require("test.support.fake_nginx")
local fixtures = require("test.support.fixtures")

local build_entry, build_order_id = fixtures.build_entry, fixtures.build_order_id

describe("order_view", function()
    fake_nginx.start_worker()
    local order_view = require("edge.orders.order_view")
    local id, sale = build_order_id(1), fixtures.build_sale()
    sale.ranked = 10

    local function render_fields(fields, positions)
        return cjson.decode(order_view.render_entry(sale, "ann", build_entry(fields), positions))
    end

    it("renders a claim and escapes the buyer", function()
        local buyer = '张三"};\\\0'
        local fields = { line_items = { { item = "eu42", quantity = 2 } } }
        assert.same(
            { id = id, sale = "drop", item = "eu42", quantity = 2, buyer = buyer, state = "queued",
                poll_after_ms = 250, line_items = { { item = "eu42", quantity = 2, refunded_quantity = 0 } } },
            cjson.decode(order_view.render_claim(sale, { id = id, buyer = buyer, fields = fields })))
    end)

    it("renders a queued cart without item and quantity, and queued choices as the first choice", function()
        local expected = {
            { item = "a", quantity = 2, refunded_quantity = 0 }, { item = "b", quantity = 1, refunded_quantity = 0 },
        }
        for _, text in ipairs({ "a*2+b*1", "a*2+b*1!members", "|a*2+b*1|c*1" }) do
            local order = render_fields({ state = "queued", item = text })
            assert.same({ expected }, { order.line_items, order.item, order.quantity })
        end
    end)

    it("renders refunds, the choice, the presale and the rejected item", function()
        local order = render_fields({
            state = "paid", item = "a*1+b*1", line_items = "a*2*1*10.00*18.00+b*1*0*5.00*4.50", total = "22.50",
            refunded_total = "9.00", choice = 0, presale = "members",
        })
        assert.same({
            { item = "a", quantity = 2, refunded_quantity = 1, unit_price = "10.00", total = "18.00" },
            { item = "b", quantity = 1, refunded_quantity = 0, unit_price = "5.00", total = "4.50" },
        }, order.line_items)
        assert.same({ "9.00", 0, "members" }, { order.refunded_total, order.choice, order.presale, order.item })
        order = render_fields({ state = "paid", item = "a*1", line_items = "a*2*1*10.00*20.00", total = "20.00" })
        assert.same({ "a", 2 }, { order.item, order.quantity })
        order = render_fields({ state = "rejected", line_items = "a*2*0**+b*1*0**", rejected_item = "b" })
        assert.same({ item = "b", quantity = 1, refunded_quantity = 0 }, order.line_items[2])
        assert.equal("b", order.rejected_item)
    end)

    it("renders a hold with its total, deadline and checkout URL", function()
        assert.same({
            id = id, sale = "drop", item = "eu42", quantity = 1, buyer = "ann", state = "held", version = 3,
            total = "129.00", currency = "EUR", expires_at = "2027-01-15T08:10:00Z", poll_after_ms = 2000,
            checkout_url = "https://shop.example/pay?order=" .. id .. "&lang=en",
            line_items = {
                { item = "eu42", quantity = 1, refunded_quantity = 0, unit_price = "130.00", total = "129.00" },
            },
        }, render_fields({
            state = "held", version = 3, unit_price = "130.00", total = "129.00", expires_at = "2027-01-15T08:10:00Z",
        }))
    end)

    it("omits checkout_url and poll_after_ms from an expired order", function()
        assert.same(
            { id = id, sale = "drop", item = "eu42", quantity = 1, buyer = "ann", state = "expired", lapsed = true,
                line_items = { { item = "eu42", quantity = 1, refunded_quantity = 0 } } },
            render_fields({ state = "expired", lapsed = 1 }))
    end)

    it("renders the waitlist position, and a rank only for a draw entry", function()
        local positions = { [id] = { position = 4, wait_seconds = 30 } }
        local order = render_fields({ state = "waiting", line = "eu42", place = 10 }, positions)
        assert.same({ 10, id, 4, 30 }, { order.rank, order.entry, order.position, order.wait_seconds })
        assert.is_nil(order.assured)
        order = render_fields({ state = "waiting", line = "*", place = 11 })
        assert.is_true(order.assured)
        assert.is_nil(order.rank)
    end)

    it("selects the result by state priority, regardless of the order of the entries", function()
        local entries_by_priority = {
            build_entry({ id = build_order_id(1), state = "held" }),
            build_entry({ id = build_order_id(2), state = "queued" }),
            build_entry({ id = build_order_id(4), state = "paid" }),
            build_entry({ id = build_order_id(3), state = "paid" }),
            build_entry({ id = build_order_id(5), state = "expired" }),
            build_entry({ id = build_order_id(6), state = "rejected", reason = "conflict" }),
        }
        for i = 2, #entries_by_priority do
            local expected, other_entry = entries_by_priority[i - 1], entries_by_priority[i]
            assert.equal(expected, order_view.select_result(expected .. ";" .. other_entry))
            assert.equal(expected, order_view.select_result(other_entry .. ";" .. expected))
        end
    end)
end)
