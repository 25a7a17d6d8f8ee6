local fake_nginx = require("test.support.fake_nginx")

describe("Throttle", function()
    local scheduler, throttle

    before_each(function()
        scheduler = fake_nginx.start_worker().scheduler
        throttle = require("edge.limits.throttle").new(1, 3)
    end)

    it("rejects calls above max_per_second until the next second", function()
        for _ = 1, 3 do
            assert.same({ 1, 0.5 }, { throttle:run_call(math.modf, 1.5) })
        end
        assert.same({ nil, "overloaded" }, { throttle:run_call(tostring, 4) })
        scheduler:advance_time(1)
        assert.equal("5", throttle:run_call(tostring, 5))
    end)

    it("rejects calls above max_concurrency", function()
        scheduler:spawn_task(0, function() throttle:run_call(ngx.sleep, 2) end)
        scheduler:advance_time(1)
        assert.same({ nil, "overloaded" }, { throttle:run_call(tostring, 1) })
        scheduler:advance_time(1)
        assert.equal("2", throttle:run_call(tostring, 2))
    end)

    it("rethrows an exception and releases the slot", function()
        assert.error_matches(function() throttle:run_call(error, "call failed") end, "call failed")
        assert.equal("1", throttle:run_call(tostring, 1))
    end)
end)
