-- Stops calls to a server after consecutive failures, and allows one probe per interval until a call succeeds.
local get_time = require("edge.lib.shared_memory").get_time
local load_shedding = require("edge.limits.load_shedding")

---@class CircuitBreaker
---@field failure_count integer consecutive failures
---@field next_probe_at number
---@field background_probe_until number until then, no request is used as a probe
local CircuitBreaker = {}
CircuitBreaker.__index = CircuitBreaker

local FAILURE_THRESHOLD = 2
local PROBE_INTERVAL_SECONDS = 0.5
-- After this long without a probe, the server's state is unknown and the breaker is no longer reported as open.
local REPORT_TTL_SECONDS = 5
-- An upper bound on the duration of one call.
local MAX_CALL_SECONDS = 2

local open_breakers = setmetatable({}, { __mode = "k" })

---@param name string identifies the server in logs and metrics
---@return CircuitBreaker
function CircuitBreaker.new(name)
    return setmetatable({
        name = name, failure_count = 0, next_probe_at = 0, background_probe_until = 0, has_succeeded = false,
    }, CircuitBreaker)
end

--- Returns the names of the open breakers that were probed within REPORT_TTL_SECONDS.
---@return string[]
function CircuitBreaker.list_open_names()
    local names = {}
    for breaker in pairs(open_breakers) do
        names[#names + 1] = get_time() < breaker.next_probe_at + REPORT_TTL_SECONDS and breaker.name or nil
    end
    return names
end

---@return boolean
function CircuitBreaker:is_open()
    return self.failure_count >= FAILURE_THRESHOLD
end

--- Returns true if a call may be made. The caller must then call record_success or record_failure.
---@return boolean
function CircuitBreaker:allow_call()
    if not self:is_open() then
        return true
    elseif get_time() < math.max(self.next_probe_at, self.background_probe_until) then
        return false
    end
    self.next_probe_at = get_time() + MAX_CALL_SECONDS -- in case the probe hangs
    return true
end

function CircuitBreaker:record_success()
    if self:is_open() then
        open_breakers[self] = nil
        ngx.log(ngx.WARN, self.name, " is available again")
        -- A server that only started later than the edge has no backlog of retries, and needs no warm-up.
        if self.has_succeeded then
            load_shedding.start_warm_up()
        end
    end
    self.failure_count, self.has_succeeded = 0, true
end

---@param err string
function CircuitBreaker:record_failure(err)
    self.failure_count, self.next_probe_at = self.failure_count + 1, get_time() + PROBE_INTERVAL_SECONDS
    if self.failure_count == FAILURE_THRESHOLD then
        open_breakers[self] = true
        ngx.log(ngx.WARN, self.name, " is unavailable: ", err)
    end
end

local function run_probe_loop(_, self, send_probe, argument)
    repeat
        self.background_probe_until = get_time() + MAX_CALL_SECONDS
    until ngx.worker.exiting() or not send_probe(argument)
    self.background_probe_until = 0
end

--- Probes from a timer for as long as the probes time out, so that no request has to wait for that timeout.
---@param send_probe fun(argument: any): any makes one call without allow_call; its result is truthy on a timeout
---@param argument any
function CircuitBreaker:start_background_probe(send_probe, argument)
    if not self:is_open() or get_time() < self.background_probe_until then
        return
    end
    local is_started = ngx.timer.at(0, run_probe_loop, self, send_probe, argument)
    if is_started then
        self.background_probe_until = get_time() + MAX_CALL_SECONDS
    end
end

return CircuitBreaker
