local fake_nginx = require("test.support.fake_nginx")

describe("redis_clock", function()
    it("takes the offset from the midpoint of a round trip, and discards a slow round trip", function()
        local scheduler = fake_nginx.start_worker().scheduler
        local redis_clock = require("edge.lib.redis_clock")
        redis_clock.record_sample(5000, ngx.now() - 0.04)
        assert.near(5020, redis_clock.get_time_ms(), 1)
        scheduler:advance_time(1)
        redis_clock.record_sample(99000, ngx.now() - 0.06)
        assert.near(6020, redis_clock.get_time_ms(), 1)
    end)
end)
