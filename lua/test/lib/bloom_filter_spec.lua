local fake_nginx = require("test.support.fake_nginx")
local fixtures = require("test.support.fixtures")

local function list_buyers(prefix, count)
    local buyers = {}
    for i = 1, count do
        buyers[i] = prefix .. i
    end
    return buyers
end

describe("BloomFilter", function()
    fake_nginx.start_worker()
    local BloomFilter = require("edge.lib.bloom_filter")
    local filter

    before_each(function() filter = BloomFilter.new() end)

    local function apply_log(epoch, buyers)
        return filter:apply_log(fixtures.build_log_segment(epoch, buyers, filter:get_log_cursor()))
    end

    local function count_matches(buyers)
        local match_count = 0
        for _, buyer in ipairs(buyers) do
            match_count = match_count + (filter:may_contain(BloomFilter.hash_buyer(buyer)) and 1 or 0)
        end
        return match_count
    end

    it("has no false negatives, and about 1 false positive in 250 at its maximum load", function()
        assert.is_true(apply_log("e1", list_buyers("buyer-", 10)))
        assert.is_true(apply_log("e1", list_buyers("buyer-", 2048)))
        assert.equal(2048, count_matches(list_buyers("buyer-", 2048)))
        assert.is_true(count_matches(list_buyers("other-", 50000)) <= 250)
    end)

    it("is incomplete after it resizes, until it has read the log from offset 0", function()
        local buyers = list_buyers("buyer-", 3000)
        assert.is_true(apply_log("e1", list_buyers("buyer-", 10)))
        assert.is_false(apply_log("e1", buyers))
        assert.is_true(apply_log("e1", buyers))
        assert.equal(3000, count_matches(buyers))
    end)

    it("detects a log that has diverged within one epoch", function()
        local replica_buyers = { "ann", "bob", "dan", "eve" }
        assert.is_true(apply_log("e1", { "ann", "bob", "cat" }))
        assert.is_false(apply_log("e1", replica_buyers))
        assert.is_true(apply_log("e1", replica_buyers))
        assert.equal(4, count_matches(replica_buyers))
    end)

    it("discards the buyers of a previous epoch", function()
        apply_log("e1", { "ann" })
        assert.is_true(apply_log("e2", { "bob" }))
        assert.equal(0, count_matches({ "ann" }))
    end)

    it("is incomplete if the log is truncated or contains zeros", function()
        assert.is_false(filter:apply_log({ epoch = "e1", length = 8, offset = 0, bytes = "abcd" }))
        assert.is_false(filter:apply_log({ epoch = "e2", length = 8, offset = 0, bytes = "\0\0\0\0abcd" }))
    end)

    it("never hashes a buyer to 0", function()
        assert.equal(0, ngx.crc32_short(""))
        assert.equal(1, BloomFilter.hash_buyer(""))
    end)
end)
