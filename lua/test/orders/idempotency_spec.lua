local fake_nginx = require("test.support.fake_nginx")

describe("idempotency", function()
    fake_nginx.start_worker()
    local idempotency = require("edge.orders.idempotency")

    local function derive_tags(overrides)
        local input = setmetatable(overrides, { __index = {
            sale = "drop", key = "key-1", buyer = "ann", selection = "eu42", quantity = 1, coupon = "TEN",
        } })
        local tags = idempotency.derive_tags(input.sale, input.key, { buyer = input.buyer, fields = input })
        return tags:sub(1, 12), tags:sub(13)
    end

    it("accepts an absent key, or 1 to 255 visible ASCII characters", function()
        assert.is_false(idempotency.read_key())
        ngx.var.http_idempotency_key = ("~"):rep(255)
        assert.equal(("~"):rep(255), idempotency.read_key())
        for _, key in ipairs({ ("~"):rep(256), "two words", "é" }) do
            ngx.var.http_idempotency_key = key
            assert.is_nil((idempotency.read_key()))
        end
    end)

    -- Stored order ids contain the tags, so a retry across an upgrade requires the same derivation.
    it("derives the released tags", function()
        assert.same({ "e135eee60fdd", "4fa50084" }, { derive_tags({}) })
    end)

    it("derives the key tag from the sale, the key and the buyer", function()
        for _, overrides in ipairs({ { sale = "other" }, { key = "key-2" }, { buyer = "bob" } }) do
            assert.not_equal(derive_tags({}), (derive_tags(overrides)))
        end
    end)

    it("changes only the request tag when the body changes", function()
        local base_key_tag, base_request_tag = derive_tags({})
        for name, value in pairs({ selection = "a*1+b*1", quantity = 2, coupon = "", coupon_optional = true }) do
            local key_tag, request_tag = derive_tags({ [name] = value })
            assert.equal(base_key_tag, key_tag, name)
            assert.not_equal(base_request_tag, request_tag, name)
        end
    end)
end)
