local fake_nginx = require("test.support.fake_nginx")

describe("order_request", function()
    fake_nginx.start_worker()
    local parse_body = require("edge.orders.order_request").parse_body

    it("applies defaults to absent and null fields", function()
        local expected = {
            item = "eu42", selection = "eu42", quantity = 1, line_items = { { item = "eu42", quantity = 1 } },
            choices = false, coupon = "", coupon_optional = false,
        }
        assert.same(expected, parse_body('{"line_items":[{"item":"eu42","quantity":null}],"choices":null}'))
        assert.same(expected, parse_body('{"item":"eu42"}'))
        assert.same(expected, parse_body('{"item":"eu42","quantity":null,"coupon":null,"coupon_optional":null}'))
    end)

    it("keeps coupon_optional only with a coupon", function()
        assert.is_true(parse_body('{"item":"eu42","coupon":"TEN","coupon_optional":true}').coupon_optional)
        assert.is_false(parse_body('{"item":"eu42","coupon_optional":true}').coupon_optional)
    end)

    it("names the invalid field, also on a repeated request", function()
        for body, expected_error in pairs({
            [""] = "must be a JSON object",
            ['{"item":"eu42","quantity":NaN}'] = "must be a JSON object",
            ['{"item":7}'] = "item must be",
            ['{"item":"eu42","qty":2}'] = "unknown field qty;",
            ['{"\xff":2}'] = "unknown field;",
            ['{"item":"eu42","quantity":0}'] = "quantity must be an integer from 1 to 100",
            ['{"item":"eu42","quantity":101}'] = "quantity must be",
            ['{"item":"eu42","quantity":1.5}'] = "quantity must be",
            ['{"item":"eu42","quantity":"1"}'] = "quantity must be",
            ['{"item":"eu42","coupon":"\xff"}'] = "coupon must be",
            ['{"item":"eu42","coupon_optional":1}'] = "coupon_optional must be",
        }) do
            for _ = 1, 2 do
                local fields, err = parse_body(body)
                assert.is_nil(fields)
                assert.matches(expected_error, err, 1, true)
            end
        end
    end)

    it("formats carts and choices as selections", function()
        local cart = parse_body('{"line_items":[{"item":"a","quantity":2},{"item":"b"}]}')
        assert.same({ "a*2+b*1", 1, false }, { cart.selection, cart.quantity, cart.item })
        local entry = parse_body('{"choices":[{"item":"a","quantity":2},{"line_items":[{"item":"a"},{"item":"b"}]}]}')
        assert.same({ "|a*2|a*1+b*1", 1, false }, { entry.selection, entry.quantity, entry.item })
    end)

    it("names the invalid line item or choice", function()
        local elements = {}
        for i = 1, 11 do
            elements[i] = ('{"item":"i%d"}'):format(i)
        end
        for body, expected in pairs({
            ['{"line_items":[]}'] = { "line_items must be an array of 1 to 10" },
            ['{"line_items":{"item":"a"}}'] = { "line_items must be an array" },
            ['{"line_items":false}'] = { "line_items must be an array" },
            ['{"line_items":["a"]}'] = { "line_items[0] must be an object" },
            ['{"line_items":[{"item":"a"},null]}'] = { "line_items[1] must be an object" },
            ['{"line_items":[{}]}'] = { "line_items[0].item must be" },
            ['{"line_items":[{"item":"a","coupon":"X"}]}'] = { "unknown field line_items[0].coupon;" },
            ['{"line_items":[{"item":"a"},{"item":"b","quantity":0}]}'] = { "line_items[1].quantity must be", "b" },
            ['{"line_items":[{"item":"a"},{"item":"a"}]}'] = { "line_items[1] repeats item a", "a" },
            ['{"line_items":[{"item":"a"}],"quantity":2}'] = { "line_items cannot be combined" },
            ['{"line_items":[' .. table.concat(elements, ",") .. "]}"] = { "line_items[10] exceeds", "i11" },
            ['{"choices":[' .. table.concat(elements, ",", 1, 6) .. "]}"] = { "choices[5] exceeds", "i6" },
            ['{"choices":[{"item":"a"}],"item":"a"}'] = { "choices cannot be combined" },
            ['{"choices":[{"choices":[]}]}'] = { "unknown field choices[0].choices;" },
            ['{"choices":[{"item":"a"},{"line_items":[{"item":7}]}]}'] = { "choices[1].line_items[0].item must be" },
        }) do
            local fields, err, item = parse_body(body)
            assert.is_nil(fields, body)
            assert.matches(expected[1], err, 1, true)
            assert.equal(expected[2], item, body)
        end
    end)

    it("caches at most 2000 bodies", function()
        local fields = parse_body('{"item":"cached"}')
        assert.equal(fields, parse_body('{"item":"cached"}'))
        for i = 1, 2000 do
            parse_body(('{"item":"item-%d"}'):format(i))
        end
        assert.not_equal(fields, parse_body('{"item":"cached"}'))
    end)
end)
