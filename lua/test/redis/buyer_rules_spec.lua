local fake_nginx = require("test.support.fake_nginx")
local fixtures = require("test.support.fixtures")

local RULES = { limit = 4, max_lapsed = 2, max_unpaid = 20 }
local ITEMS = {
    sat = { id = "sat", limit = 4 }, vip = { id = "vip", limit = 2 },
    shirt = { id = "shirt", limit = 6, requires = { "weekend", "vip" } },
}

describe("buyer_rules", function()
    fake_nginx.start_worker()
    package.loaded["redis.lib.inventory"] = { get_item = function(id) return ITEMS[id] or false end }
    local selection, buyer_rules = require("shared.selection"), require("redis.lib.buyer_rules")
    local buyer_history = require("redis.lib.buyer_history")

    -- { selection, the selection of a paid entry, rejection }
    for _, case in ipairs({
        { "sat*2+vip*2+shirt*6" },
        { "sat*3+vip*2", nil, "limit_per_buyer:vip" },
        { "vip*3", nil, "limit_per_buyer:vip" },
        { "vip*1+shirt*7", nil, "limit_per_buyer:shirt" },
        { "shirt*1+vip*1" },
        { "sat*1+shirt*1", nil, "requirement_not_met:shirt" },
        { "shirt*1", "vip" },
        { "shirt*1", "vip*0+sat*1", "requirement_not_met:shirt" },
        { "vip*1", "vip*1+shirt*6" },
        { "vip*1", "vip*2", "limit_per_buyer:vip" },
        { "sat*1", "removed*4", "limit_per_buyer:sat" },
        { "|sat*4|vip*2" },
        { "|sat*1|vip*3", nil, "limit_per_buyer:vip" },
    }) do
        local text, paid_text, rejection = unpack(case, 1, 3)
        it(("returns %s for %s after paying %s"):format(rejection, text, paid_text), function()
            local entry = fixtures.build_entry({ state = paid_text and "paid" or "cancelled", item = paid_text })
            local _, paid_line_items = buyer_history.compute_usage(RULES, entry)
            local parsed = selection.parse(text, 1)
            local carts = parsed.choices or { parsed.line_items }
            assert.equal(rejection, (buyer_rules.check_carts(RULES, carts, paid_line_items)))
        end)
    end
end)
