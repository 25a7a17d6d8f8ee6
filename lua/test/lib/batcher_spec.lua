local fake_nginx = require("test.support.fake_nginx")

describe("Batcher", function()
    local worker, scheduler, batches, run_seconds

    before_each(function()
        worker = fake_nginx.start_worker()
        scheduler, batches, run_seconds = worker.scheduler, {}, 1
    end)

    local function negate_jobs(jobs)
        table.insert(batches, jobs)
        ngx.sleep(run_seconds)
        local results = {}
        for i, job in ipairs(jobs) do
            results[i] = -job
        end
        return results
    end

    local function create_batcher(run_batch, max_batches, context)
        local options = { run_batch = run_batch, max_jobs = 2, max_batches = max_batches or 2 }
        return require("edge.lib.batcher").new(options, context)
    end

    local function submit_job(batcher, job)
        local task = scheduler:spawn_task(0, function() return batcher:submit_job(job) end)
        scheduler:advance_time(0)
        return task
    end

    it("starts the first job immediately, batches later ones, and rejects those above the queue limit", function()
        local batcher, tasks = create_batcher(negate_jobs), {}
        for job = 1, 6 do
            tasks[job] = submit_job(batcher, job)
        end
        assert.same({ { 1 } }, batches)
        assert.same({ nil, "overloaded" }, tasks[6].results)
        scheduler:advance_time(3)
        assert.same({ { 1 }, { 2, 3 }, { 4, 5 } }, batches)
        for job = 1, 5 do
            assert.same({ -job }, tasks[job].results)
        end
    end)

    it("returns the error code of run_batch", function()
        local batcher = create_batcher(function() return nil, "not_found" end)
        assert.same({ nil, "not_found" }, submit_job(batcher, 1).results)
    end)

    it("logs an exception, returns unavailable, and runs the next batch", function()
        local batcher = create_batcher(function(jobs) return jobs[1] > 1 and jobs or jobs.missing.field end)
        assert.same({ nil, "unavailable" }, submit_job(batcher, 1).results)
        assert.matches("attempt to index field 'missing'", worker.log_lines[1])
        assert.same({ 2 }, submit_job(batcher, 2).results)
    end)

    it("returns unavailable after 5 s without a result", function()
        run_seconds = 6
        local task = submit_job(create_batcher(negate_jobs), 1)
        scheduler:advance_time(4.9)
        assert.is_false(task.is_done)
        scheduler:advance_time(0.2)
        assert.same({ nil, "unavailable" }, task.results)
    end)

    it("replaces a timer that nginx has dropped", function()
        local batcher, start_timer = create_batcher(negate_jobs), ngx.timer.at
        rawset(ngx.timer, "at", function() return true end)
        batcher:enqueue_job(1)
        rawset(ngx.timer, "at", start_timer)
        scheduler:advance_time(11)
        submit_job(batcher, 2)
        assert.same({ { 1, 2 } }, batches)
    end)

    it("ignores trigger_batch while a batch is running", function()
        local batcher = create_batcher(function(jobs)
            table.insert(batches, jobs)
            ngx.sleep(1)
        end)
        for _ = 1, 3 do
            batcher:trigger_batch()
            scheduler:advance_time(0.1)
        end
        scheduler:advance_time(5)
        assert.equal(1, #batches)
    end)

    it("sheds the newest batches once the queue is standing, and reports the delay until it expires", function()
        run_seconds = 0.625
        local sale, tasks = {}, {}
        local batcher = create_batcher(negate_jobs, 10, sale)
        local collect_standing_delays = require("edge.lib.queue_delay").collect_standing_delays
        for job = 1, 13 do
            tasks[job] = submit_job(batcher, job)
        end
        scheduler:advance_time(3 * run_seconds)
        assert.same({}, collect_standing_delays())
        scheduler:advance_time(run_seconds)
        assert.equal(4 * run_seconds, collect_standing_delays()[sale])
        assert.same({ nil, "overloaded" }, tasks[10].results)
        scheduler:advance_time(run_seconds)
        assert.same({ -9 }, tasks[9].results)
        scheduler:advance_time(3)
        assert.same({}, collect_standing_delays())
    end)
end)
