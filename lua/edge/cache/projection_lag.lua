-- Detects a projection that has stopped advancing, whatever the cause, by sampling the ledger's versions.
local intake = require("edge.clients.intake")

local projection_lag = {}

local SAMPLE_INTERVAL_SECONDS = 1
-- A sample is applied after this delay, which gives a committed change time to reach Redis.
local GRACE_PERIOD_SECONDS = 0.5

local ledger_sample = { versions = {}, revisions = {} }
local is_sampling = false

local function apply_sample(_, sample)
    ledger_sample = sample
end

local function take_sample(is_exiting)
    if is_exiting or is_sampling then
        return
    end
    is_sampling = true
    local sample = intake.send_request("GET", "/v1/versions")
    is_sampling = false
    if sample and sample.versions then
        ngx.timer.at(GRACE_PERIOD_SECONDS, apply_sample, sample)
    end
end

function projection_lag.start_sampling()
    assert(ngx.timer.every(SAMPLE_INTERVAL_SECONDS, take_sample))
end

--- Returns true if a projection lacks a change that the ledger had at least GRACE_PERIOD_SECONDS ago.
---@param sale_id string
---@param cursor integer the projection's version
---@param revision integer|nil the projection's revision, if the caller depends on the rules
---@return boolean
function projection_lag.is_stalled(sale_id, cursor, revision)
    return cursor < (ledger_sample.versions[sale_id] or 0)
        or (revision ~= nil and revision < (ledger_sample.revisions[sale_id] or 0))
end

return projection_lag
