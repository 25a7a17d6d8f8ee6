local fake_nginx = require("test.support.fake_nginx")

--- Returns how many calls of check succeed before the first rejection, up to 1000.
local function count_accepted(check, ...)
    for accepted_count = 0, 999 do
        local rejection = check(...)
        if rejection then
            return accepted_count
        end
    end
    return 1000
end

describe("TokenBuckets", function()
    local scheduler, buckets
    local policy = { per_second = 4, burst_seconds = 2 }

    before_each(function()
        scheduler = fake_nginx.start_worker().scheduler
        buckets = require("edge.limits.token_buckets").new(2)
    end)

    it("allows a burst, then refills at per_second up to the burst size", function()
        assert.equal(9, count_accepted(buckets.take_token, buckets, "ann", policy))
        assert.same({ 0.25, false }, { buckets:take_token("ann", policy) })
        scheduler:advance_time(1)
        assert.equal(4, count_accepted(buckets.take_token, buckets, "ann", policy))
        scheduler:advance_time(60)
        assert.equal(9, count_accepted(buckets.take_token, buckets, "ann", policy))
    end)

    it("retains an empty bucket while other keys evict each other", function()
        count_accepted(buckets.take_token, buckets, "ann", policy)
        for i = 1, 100 do
            assert.is_nil(buckets:take_token("buyer-" .. i, policy))
        end
        assert.is_number(buckets:take_token("ann", policy))
    end)
end)

describe("rate_limit", function()
    local worker, rate_limit

    local function start_worker(limit_overrides)
        worker = fake_nginx.start_worker(limit_overrides)
        rate_limit = require("edge.limits.rate_limit")
    end

    it("blocks purchases for block_seconds after 10 * buyer_rate rejections, and still allows polls", function()
        start_worker({ buyer_rate = 4, block_seconds = 30 })
        assert.equal(9, count_accepted(rate_limit.check_purchase_rate, "ann"))
        for _ = 2, 39 do
            assert.equal("rate_limited", rate_limit.check_purchase_rate("ann"))
        end
        local code, _, retry_seconds = rate_limit.check_purchase_rate("ann")
        assert.same({ "blocked", 30 }, { code, retry_seconds })
        assert.is_nil(rate_limit.check_purchase_rate("bob"))
        assert.equal(17, count_accepted(rate_limit.check_poll_rate, "ann"))
        worker.scheduler:advance_time(29)
        assert.equal("blocked", rate_limit.check_purchase_rate("ann"))
        worker.scheduler:advance_time(1)
        assert.is_nil(rate_limit.check_purchase_rate("ann"))
    end)

    it("does not limit an allowed buyer, or any buyer if buyer_rate is 0", function()
        start_worker()
        worker.allowed_buyers.ann = true
        assert.equal(1000, count_accepted(rate_limit.check_purchase_rate, "ann"))
        start_worker({ buyer_rate = 0 })
        assert.equal(1000, count_accepted(rate_limit.check_purchase_rate, "bob"))
    end)

    it("groups addresses by IPv4 address or IPv6 /64 prefix, and exempts loopback", function()
        start_worker({ address_rate = 2 })
        local function count_accepted_from(address)
            ngx.var.binary_remote_addr = address
            return count_accepted(rate_limit.check_address_rate, "ann")
        end
        assert.equal(21, count_accepted_from("\192\0\2\1"))
        assert.equal(21, count_accepted_from("\192\0\2\2"))
        assert.equal(0, count_accepted_from(("\0"):rep(10) .. "\255\255\192\0\2\1"))
        assert.equal(21, count_accepted_from("prefix-1" .. "suffix-1"))
        assert.equal(0, count_accepted_from("prefix-1" .. "suffix-2"))
        assert.equal(21, count_accepted_from("prefix-2" .. "suffix-1"))
        assert.equal(1000, count_accepted_from("\127\0\0\1"))
    end)
end)
