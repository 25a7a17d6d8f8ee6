local sale_status = require("shared.sale_status")

local OPENS_MS, NOW_MS, CLOSES_MS = 1000, 2000, 9000

local function build_rules(overrides)
    return setmetatable(overrides, { __index = {
        opens_ms = OPENS_MS, closes_ms = CLOSES_MS, draw_ms = 0, max_waiting = 0, max_entries = 100,
    } })
end

--- Returns a quota with an initial stock of 5, and one wave of 5 more units if wave_ms is set.
local function build_quota(counts, wave_ms)
    return {
        counts = setmetatable(counts, { __index = function() return 0 end }),
        steps = { { ms = 0, released = 5 }, wave_ms and { ms = wave_ms, at = "at " .. wave_ms, released = 10 } },
    }
end

local function build_item(id, counts, wave_ms)
    return { id = id, quotas = { id }, own_stock = build_quota(counts, wave_ms) }
end

local function build_status(rule_overrides, items, now_ms, other_quotas)
    local quotas = other_quotas or {}
    for _, item in ipairs(items) do
        quotas[item.id] = item.own_stock
    end
    return sale_status.build_status({
        rules = build_rules(rule_overrides), public = { id = "drop" }, items = items, quotas = quotas,
        now_ms = now_ms or NOW_MS,
    })
end

describe("sale_status", function()
    it("is open from opens_ms inclusive to closes_ms exclusive", function()
        assert.same({ "scheduled", "not_open" }, { sale_status.get_state(build_rules({}), OPENS_MS - 1) })
        assert.same({ "open" }, { sale_status.get_state(build_rules({}), OPENS_MS) })
        assert.same({ "open" }, { sale_status.get_state(build_rules({}), CLOSES_MS - 1) })
        assert.same({ "closed", "closed" }, { sale_status.get_state(build_rules({}), CLOSES_MS) })
    end)

    it("gives closed precedence over paused, and paused over scheduled", function()
        assert.equal("closed", sale_status.get_state(build_rules({ closed = true, paused = true }), NOW_MS))
        assert.equal("paused", sale_status.get_state(build_rules({ paused = true }), OPENS_MS - 1))
    end)

    -- { description, rules, counts, availability, joinable, error code }
    for _, case in ipairs({
        { "one unit remains", {}, { taken = 4 }, "available" },
        { "claims reserve the last unit", {}, { taken = 4, queued = 1 }, "all_held", nil, "all_held" },
        { "all units are paid", { max_waiting = 2 }, { taken = 5, paid = 5 }, "sold_out", nil, "sold_out" },
        { "the waitlist has capacity", { max_waiting = 2 }, { taken = 5, waiting = 1 }, "all_held", true },
        { "the waitlist is full", { max_waiting = 2 }, { taken = 5, waiting = 2 }, "all_held", nil, "all_held" },
        { "a draw accepts entries", { draw_ms = NOW_MS + 1 }, { waiting = 104 }, "available" },
        { "a draw is at max_entries", { draw_ms = NOW_MS + 1 }, { waiting = 105 }, "all_held", nil, "all_held" },
        { "waiting orders leave a unit spare", {}, { taken = 3, waiting = 9, spare = 1 }, "available" },
        { "a claim takes the spare unit", {}, { waiting = 9, spare = 1, queued = 1 }, "all_held", nil, "all_held" },
        { "orders can wait for a refund", { max_waiting = 2, waits_for_refunds = true }, { taken = 5, paid = 5 },
            "sold_out", true },
        { "the waitlist for refunds is full", { max_waiting = 2, waits_for_refunds = true },
            { taken = 5, paid = 5, waiting = 2 }, "sold_out", nil, "sold_out" },
        { "the sale is paused", { paused = true }, {}, "available", nil, "paused" },
    }) do
        local description, rule_overrides, counts, availability, is_joinable, error_code = unpack(case, 1, 6)
        it("reports " .. availability .. " when " .. description, function()
            local status, error_codes = build_status(rule_overrides, { build_item("eu42", counts) })
            assert.same({ { id = "eu42", availability = availability, joinable = is_joinable } }, status.items)
            assert.same({ eu42 = error_code }, error_codes)
        end)
    end

    it("returns insufficient_stock for a quantity above the available or unsold units", function()
        local stock = sale_status.compute_stock(build_quota({ taken = 4, paid = 3 }), NOW_MS)
        assert.equal("insufficient_stock", sale_status.check_stock(build_rules({}), stock, 2, NOW_MS))
        assert.is_nil(sale_status.check_stock(build_rules({ max_waiting = 9 }), stock, 2, NOW_MS))
        assert.equal("insufficient_stock", sale_status.check_stock(build_rules({ max_waiting = 9 }), stock, 3, NOW_MS))
    end)

    it("counts the waiting units that spare units bypass toward max_waiting", function()
        local stock = sale_status.compute_stock(build_quota({ taken = 3, waiting = 9, spare = 1 }), NOW_MS)
        assert.is_nil(sale_status.check_stock(build_rules({ max_waiting = 9 }), stock, 2, NOW_MS))
        assert.equal("insufficient_stock", sale_status.check_stock(build_rules({ max_waiting = 8 }), stock, 2, NOW_MS))
    end)

    it("reports the worst of an item's quotas", function()
        local quotas = {
            free = build_quota({}), held = build_quota({ taken = 5 }), paid = build_quota({ taken = 5, paid = 5 }),
        }
        local items = {
            { id = "a", quotas = { "held", "free" } }, { id = "b", quotas = { "held", "paid", "free" } },
            { id = "c", quotas = { "free" } },
        }
        local status, error_codes = build_status({}, items, NOW_MS, quotas)
        assert.same({ a = "all_held", b = "sold_out" }, error_codes)
        assert.same({ "all_held", "sold_out", "available" },
            { status.items[1].availability, status.items[2].availability, status.items[3].availability })
    end)

    it("follows a presale from scheduled to ended, and has refusals for its members only while it is open", function()
        local function get_presale(now_ms, counts, is_paused)
            local rules = { paused = is_paused, presales = { { id = "vip", opens_ms = 500, quota = "!vip" } } }
            local items = { build_item("eu42", { taken = 5 }), build_item("eu43", {}) }
            local status, _, ttl_ms, refusals = build_status(rules, items, now_ms, { ["!vip"] = build_quota(counts) })
            return { status.state, status.presales[1].state, ttl_ms, refusals }
        end
        assert.same({ "scheduled", "scheduled", 1 }, get_presale(499, {}))
        assert.same({ "scheduled", "open", 500, { vip = { eu42 = "all_held" } } }, get_presale(500, { taken = 4 }))
        assert.same({ "scheduled", "full", 500 }, get_presale(500, { taken = 4, queued = 1 }))
        assert.same({ "paused", "open", 500 }, get_presale(500, {}, true))
        assert.same({ "open", "ended", CLOSES_MS - OPENS_MS }, get_presale(OPENS_MS, {}))
    end)

    it("releases a wave at its time, and reports the earliest future wave of any item", function()
        local items = { build_item("eu42", { taken = 5, paid = 5 }, 4000), build_item("eu43", {}, 3000) }
        local status, _, ttl_ms = build_status({}, items)
        assert.same({ "drop", "all_held", "at 3000" }, { status.id, status.items[1].availability, status.next_wave_at })
        assert.equal(3000 - NOW_MS, ttl_ms)

        status, _, ttl_ms = build_status({}, items, 4000)
        assert.equal("available", status.items[1].availability)
        assert.is_nil(status.next_wave_at)
        assert.equal(CLOSES_MS - 4000, ttl_ms)
    end)

    it("reports no wave for a closed sale", function()
        assert.is_nil(build_status({ closed = true }, { build_item("eu42", {}, 4000) }).next_wave_at)
    end)
end)
