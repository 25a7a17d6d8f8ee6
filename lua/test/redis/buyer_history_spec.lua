local fake_nginx = require("test.support.fake_nginx")
local fixtures = require("test.support.fixtures")

local build_entry, build_order_id = fixtures.build_entry, fixtures.build_order_id

describe("buyer_history", function()
    fake_nginx.start_worker()
    local buyer_history = require("redis.lib.buyer_history")
    local held_entry, paid_entry = build_entry({ state = "held" }), build_entry({ state = "paid" })
    local retry_id = build_order_id(9, "f")

    before_each(function()
        local values = {}
        _G.KEYS = { "sale" }
        _G.redis = { call = function(command, key, value)
            values[key] = command == "SET" and value or values[key]
            return values[key] or false
        end }
    end)

    it("returns the order with the same key before the open one", function()
        local keyed_entry = build_entry({ id = retry_id, state = "expired" })
        assert.equal(keyed_entry, buyer_history.find_result(held_entry .. ";" .. keyed_entry, retry_id, "eu42", 1))
    end)

    it("returns an order to every key that it answered while it was open", function()
        assert.is_nil(buyer_history.find_result(paid_entry, retry_id, "eu42", 1))
        assert.equal(held_entry, buyer_history.find_result(held_entry, retry_id, "eu42!members", 1))
        local newer_entry = build_entry({ id = build_order_id(5, "c"), state = "held" })
        assert.equal(paid_entry, buyer_history.find_result(paid_entry .. ";" .. newer_entry, retry_id, "eu42", 1))
    end)

    it("stores no alias for a request that conflicts with the open order", function()
        assert.equal(held_entry, buyer_history.find_result(held_entry, retry_id, "eu42", 2))
        assert.is_nil(buyer_history.find_result(paid_entry, retry_id, "eu42", 2))
    end)

    it("keeps the 20 newest aliases", function()
        local function find_result(entry, key_number)
            return buyer_history.find_result(entry, ("%024x"):format(key_number) .. "00000000", "eu42", 1)
        end
        for key_number = 1, 21 do
            find_result(held_entry, key_number)
        end
        assert.is_nil(find_result(paid_entry, 1))
        assert.equal(paid_entry, find_result(paid_entry, 2))
    end)

    it("names the limit on lapsed holds or unpaid orders", function()
        local rules = { max_lapsed = 2, max_unpaid = 3 }
        local lapsed = build_entry({ state = "expired", lapsed = 1 }) .. ";"
        local unpaid = build_entry({ state = "rejected" }) .. ";"
        assert.is_nil((buyer_history.compute_usage(rules, lapsed .. unpaid)))
        assert.equal("max_lapsed_holds", (buyer_history.compute_usage(rules, lapsed:rep(2))))
        assert.equal("max_unpaid_orders", (buyer_history.compute_usage(rules, unpaid:rep(3))))
    end)
end)
