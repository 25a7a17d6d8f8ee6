local selection = require("shared.selection")

local WEEKEND, SHIRT = { item = "weekend", quantity = 2 }, { item = "t-shirt_2", quantity = 10 }

describe("selection", function()
    it("formats one line item as its id and a separate quantity", function()
        assert.same({ "weekend", 2 }, { selection.format({ WEEKEND }) })
        assert.same({ line_items = { WEEKEND } }, selection.parse("weekend", "2"))
    end)

    it("round-trips a cart", function()
        assert.same({ "weekend*2+t-shirt_2*10", 1 }, { selection.format({ WEEKEND, SHIRT }) })
        assert.same({ line_items = { WEEKEND, SHIRT } }, selection.parse(selection.format({ WEEKEND, SHIRT })))
    end)

    it("round-trips choices, even a single one", function()
        local choices = { { WEEKEND }, { SHIRT, WEEKEND } }
        assert.same({ "|weekend*2|t-shirt_2*10+weekend*2", 1 }, { selection.format_choices(choices) })
        assert.same({ line_items = { WEEKEND }, choices = choices }, selection.parse(selection.format_choices(choices)))
        assert.same({ { WEEKEND } }, selection.parse(selection.format_choices({ { WEEKEND } })).choices)
    end)

    it("appends presales to every form, and splits them off again", function()
        for _, text in ipairs({ "weekend", "weekend*2+sat*1", "|weekend*2|sat*1" }) do
            local expected, presales = selection.parse(text, 2), { "members", "press" }
            expected.presales = presales
            assert.same(expected, selection.parse(selection.append_presales(text, presales), 2))
            assert.same({ text, presales }, { selection.split_presales(text .. "!members!press") })
            assert.equal(text, selection.append_presales(text, {}))
        end
    end)

    it("parses a line item whose units are all refunded", function()
        assert.same({ { item = "weekend", quantity = 0 } }, selection.parse("weekend*0", 1).line_items)
    end)
end)
