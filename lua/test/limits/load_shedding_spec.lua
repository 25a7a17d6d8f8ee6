local fake_nginx = require("test.support.fake_nginx")

describe("load shedding", function()
    local scheduler, load_shedding, sale

    before_each(function()
        scheduler = fake_nginx.start_worker({ capacity = 1024, max_backlog = 1000, warm_up_seconds = 10 }).scheduler
        load_shedding, sale = require("edge.limits.load_shedding"), { id = "drop" }
        load_shedding.start_sampling()
        ngx.var.binary_remote_addr = "\127\0\0\1"
    end)

    it("raises a sale's tier at 50%, 80% and 100% of max_backlog, until the backlog expires", function()
        for backlog, expected_tier in pairs({ [499] = 0, [500] = 1, [799] = 1, [800] = 2, [999] = 2, [1000] = 3 }) do
            load_shedding.record_backlog(sale, backlog)
            assert.equal(expected_tier, load_shedding.get_tier(sale), "backlog " .. backlog)
        end
        load_shedding.record_backlog(sale, 1000)
        assert.equal(load_shedding.NORMAL, load_shedding.get_tier({ id = "other" }))
        scheduler:advance_time(2)
        assert.equal(load_shedding.NORMAL, load_shedding.get_tier(sale))
    end)

    it("raises every sale's tier by the request rate of the last second", function()
        for _ = 1, 900 do
            load_shedding.count_request()
        end
        scheduler:advance_time(0.15)
        assert.equal(load_shedding.ESSENTIAL, load_shedding.get_tier(sale))
        scheduler:advance_time(1)
        assert.equal(load_shedding.NORMAL, load_shedding.get_tier(sale))
    end)

    it("increases the capacity linearly from one third during a warm-up", function()
        load_shedding.start_warm_up()
        scheduler:advance_time(5.05)
        assert.near(1024 * 2 / 3, load_shedding.capacity, 1)
        scheduler:advance_time(5.1)
        assert.equal(1024, load_shedding.capacity)
    end)

    it("scales the poll interval by state, waitlist position and tier, up to 20 s", function()
        local get_interval_ms = require("edge.limits.poll_interval").get_interval_ms
        assert.equal(250, get_interval_ms(sale, "queued"))
        assert.equal(5000, get_interval_ms(sale, "waiting"))
        assert.equal(2000, get_interval_ms(sale, "waiting", 101))
        assert.is_nil(get_interval_ms(sale, "paid"))
        load_shedding.record_backlog(sale, 1000)
        assert.equal(2000, get_interval_ms(sale, "queued"))
        assert.equal(20000, get_interval_ms(sale, "waiting"))
    end)

    --- Starts simultaneous requests, and returns how many are admitted immediately, delayed and rejected.
    local function admit_requests(target_sale, request_count)
        local admission, tasks = require("edge.limits.admission"), {}
        for i = 1, request_count do
            tasks[i] = scheduler:spawn_task(0, function()
                return admission.admit_request(target_sale, "ann", admission.PURCHASE)
            end)
        end
        scheduler:advance_time(0)
        local counts = { admitted = 0, delayed = 0, overloaded = 0 }
        for _, task in ipairs(tasks) do
            local outcome = not task.is_done and "delayed" or task.results[1] or "admitted"
            counts[outcome] = counts[outcome] + 1
        end
        return counts
    end

    it("admits a burst, delays the next requests, rejects the rest, and reserves capacity for another sale", function()
        -- 50 ms of capacity is 53 requests. The next 80 ms are 81, and the sale's reserved burst is 26.
        assert.same({ admitted = 53, delayed = 81 + 26, overloaded = 340 }, admit_requests(sale, 500))
        assert.same({ admitted = 0, delayed = 5, overloaded = 0 }, admit_requests({ id = "other" }, 5))
    end)
end)
