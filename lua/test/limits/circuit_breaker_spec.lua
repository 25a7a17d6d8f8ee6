local fake_nginx = require("test.support.fake_nginx")

describe("CircuitBreaker", function()
    local worker, CircuitBreaker, breaker

    before_each(function()
        worker = fake_nginx.start_worker()
        CircuitBreaker = require("edge.limits.circuit_breaker")
        breaker = CircuitBreaker.new("Redis")
    end)

    local function open_breaker()
        breaker:record_failure("timeout")
        breaker:record_failure("timeout")
    end

    it("opens only after two consecutive failures, and logs each transition once", function()
        breaker:record_failure("timeout")
        breaker:record_success()
        breaker:record_failure("timeout")
        assert.is_true(breaker:allow_call())
        open_breaker()
        assert.is_false(breaker:allow_call())
        breaker:record_success()
        assert.is_true(breaker:allow_call())
        assert.same({ "Redis is unavailable: timeout", "Redis is available again" }, worker.log_lines)
    end)

    it("allows one probe after 0.5 s, and another after 2 s if the first never completes", function()
        open_breaker()
        worker.scheduler:advance_time(0.5)
        assert.is_true(breaker:allow_call())
        worker.scheduler:advance_time(1.5)
        assert.is_false(breaker:allow_call())
        worker.scheduler:advance_time(0.5)
        assert.is_true(breaker:allow_call())
    end)

    it("is listed as open only while its last probe is recent", function()
        open_breaker()
        assert.same({ "Redis" }, CircuitBreaker.list_open_names())
        worker.scheduler:advance_time(6)
        assert.same({}, CircuitBreaker.list_open_names())
    end)

    it("allows no call while background probes time out", function()
        local probe_count = 0
        open_breaker()
        breaker:start_background_probe(function()
            probe_count = probe_count + 1
            ngx.sleep(1)
            return probe_count < 4
        end)
        worker.scheduler:advance_time(3.5)
        assert.is_false(breaker:allow_call())
        worker.scheduler:advance_time(1)
        assert.is_true(breaker:allow_call())
        assert.equal(4, probe_count)
    end)

    it("starts a warm-up after an outage, but not after the first connection", function()
        local load_shedding = require("edge.limits.load_shedding")
        load_shedding.start_sampling()
        for _, is_warm_up_expected in ipairs({ false, true }) do
            open_breaker()
            breaker:record_success()
            worker.scheduler:advance_time(0.2)
            assert.equal(is_warm_up_expected, load_shedding.is_warming_up)
        end
    end)
end)
