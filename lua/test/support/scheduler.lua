-- A deterministic replacement for nginx's event loop: coroutines on a fake clock that only advance_time moves.
local Scheduler = {}
Scheduler.__index = Scheduler

---@param start_time number
function Scheduler.new(start_time)
    return setmetatable({ now = start_time, wakeups = {} }, Scheduler)
end

-- wakeups is ordered by time, and by insertion for equal times.
local function add_wakeup(self, delay_seconds, thread)
    local wakeup, index = { time = self.now + delay_seconds, thread = thread }, #self.wakeups + 1
    while index > 1 and self.wakeups[index - 1].time > wakeup.time do
        index = index - 1
    end
    table.insert(self.wakeups, index, wakeup)
    return wakeup
end

--- Schedules callback. The returned task has is_done and results once callback has returned.
---@param delay_seconds number
---@param callback function
---@return { is_done: boolean, results: any[]|nil }
function Scheduler:spawn_task(delay_seconds, callback)
    local task = { is_done = false }
    add_wakeup(self, delay_seconds, coroutine.create(function()
        task.results = { callback() }
        task.is_done = true
    end))
    return task
end

--- Suspends the running task.
---@param seconds number
function Scheduler:suspend_task(seconds)
    add_wakeup(self, seconds, coroutine.running())
    coroutine.yield()
end

--- Runs every task that is due within seconds. An error in a task is rethrown.
---@param seconds number
function Scheduler:advance_time(seconds)
    local end_time = self.now + seconds
    while self.wakeups[1] and self.wakeups[1].time <= end_time do
        local wakeup = table.remove(self.wakeups, 1)
        self.now = wakeup.time
        local ok, err = true, nil
        if wakeup.thread then
            ok, err = coroutine.resume(wakeup.thread)
        end
        if not ok then
            error(debug.traceback(wakeup.thread, err), 0)
        end
    end
    self.now = end_time
end

--- Returns an object with the methods wait and post of ngx.semaphore.
function Scheduler:create_semaphore()
    local semaphore, timeouts, permit_count = {}, {}, 0
    function semaphore.wait(_, timeout_seconds)
        if permit_count > 0 then
            permit_count = permit_count - 1
            return
        end
        local timeout = add_wakeup(self, timeout_seconds, coroutine.running())
        table.insert(timeouts, timeout)
        coroutine.yield()
        timeout.thread = nil
    end
    function semaphore.post(_, count)
        permit_count = permit_count + count
        while permit_count > 0 and timeouts[1] do
            local timeout = table.remove(timeouts, 1)
            if timeout.thread then
                add_wakeup(self, 0, timeout.thread)
                timeout.thread, permit_count = nil, permit_count - 1
            end
        end
    end
    return semaphore
end

return Scheduler
