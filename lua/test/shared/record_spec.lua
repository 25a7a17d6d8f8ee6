local fake_nginx = require("test.support.fake_nginx")
local fixtures = require("test.support.fixtures")

local build_entry, build_order_id = fixtures.build_entry, fixtures.build_order_id

describe("record", function()
    fake_nginx.start_worker()
    local record = require("shared.record")

    it("captures the named fields of a stored entry", function()
        local entry = build_order_id(1) .. ",waiting,eu42,2,,eu42,7,3,258.00,,,"
        assert.same({ "waiting", "2", "7" }, { entry:match(record.build_pattern("state", "quantity", "place")) })
        assert.equal("waiting", record.get_state(entry))
    end)

    it("rejects a pattern whose fields are unknown or out of order", function()
        assert.error_matches(function() record.build_pattern("colour") end, "field colour is unknown")
        assert.error_matches(function() record.build_pattern("item", "state") end, "field state is unknown")
    end)

    it("encodes a claim in the stored format", function()
        assert.equal(",queued,eu42,2,,,,,,,,,,,,,,", record.build_claim_suffix("eu42", 2))
        assert.equal(build_entry({ state = "queued" }), build_order_id(1) .. record.build_claim_suffix("eu42", 1))
    end)

    it("ignores a record from another epoch", function()
        assert.equal("first;second", record.get_entries("e1;first;second", "e1;"))
        assert.is_nil(record.get_entries("e12;first", "e1;"))
        assert.is_nil(record.get_entries(false, "e1;"))
    end)

    it("finds each entry by its id or by another version of the entry", function()
        local entries = {}
        for i = 1, 3 do
            entries[i] = build_entry({ id = build_order_id(i), state = "expired" })
        end
        local joined_entries = table.concat(entries, ";")
        for i, entry in ipairs(entries) do
            assert.equal(entry, record.find_entry(joined_entries, build_order_id(i)))
            assert.equal(entry, record.find_entry(joined_entries, build_entry({ id = build_order_id(i) })))
        end
        assert.is_nil(record.find_entry(joined_entries, build_order_id(4)))
        assert.is_nil(record.find_entry(nil, build_order_id(1)))
    end)

    it("compares the tags of ids independently of their timestamps", function()
        local id = build_order_id(1803873600123, "a", "b")
        assert.equal(1803873600123, record.get_creation_time_ms(id))
        assert.is_true(record.has_same_request(id, build_order_id(2, "a", "b")))
        assert.is_true(record.has_same_key(id, build_order_id(2, "a", "c")))
        assert.is_false(record.has_same_request(id, build_order_id(2, "a", "c")))
        assert.is_false(record.has_same_key(id, build_order_id(2, "c", "b")))
    end)

    it("treats only the reason conflict as a duplicate", function()
        assert.is_true(record.is_duplicate(build_entry({ state = "rejected", reason = "conflict" })))
        assert.is_false(record.is_duplicate(build_entry({ state = "rejected", reason = "sold_out" })))
    end)
end)
