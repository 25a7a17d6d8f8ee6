-- Counts responses per second by sale, route and outcome, and sends the counts and the worker stats to the supervisor.
local catalog = require("edge.cache.catalog")
local supervisor = require("edge.clients.supervisor")
local redis_clock = require("edge.lib.redis_clock")
local CircuitBreaker = require("edge.limits.circuit_breaker")
local load_shedding = require("edge.limits.load_shedding")
local order_log = require("edge.telemetry.order_log")

local get_unix_second = ngx.time

local traffic = {}

local REPORT_INTERVAL_SECONDS = 0.5
local MAX_COUNTS_PER_MESSAGE, MAX_SALES_PER_MESSAGE = 200, 500

-- counters[sale][route_name][outcome]
local counters, current_second, should_sample_peer = {}, 0, true
local NO_SALE = { id = "" }

---@return integer max_tier of the edge and the counted sales
local function flush_counters()
    local counts, max_tier = {}, load_shedding.edge_tier
    for sale, route_counters in pairs(counters) do
        local sale_tier, backlog = load_shedding.get_tier(sale), load_shedding.get_backlog(sale)
        for route_name, outcome_counters in pairs(route_counters) do
            for outcome, request_count in pairs(outcome_counters) do
                if #counts == MAX_COUNTS_PER_MESSAGE then
                    supervisor.send_message({ counts = counts })
                    counts = {}
                end
                counts[#counts + 1] = {
                    sale = sale.id, at = current_second, request = route_name, outcome = outcome,
                    requests = request_count, tier = sale_tier, backlog = backlog,
                }
            end
        end
        max_tier = math.max(max_tier, sale_tier)
    end
    if counts[1] then
        supervisor.send_message({ counts = counts })
    end
    counters, current_second = {}, get_unix_second()
    return max_tier
end

local reported_sales, reported_tag = {}, nil

--- Sends the ids of added and deleted sales, so that the supervisor creates or removes their Prometheus series.
local function report_sale_changes()
    local sales, tag = catalog.get_sales()
    if tag == reported_tag then
        return
    end
    local changes = {}
    for id, sale in pairs(sales) do
        if not reported_sales[id] and not sale.archived then
            changes[#changes + 1], reported_sales[id] = { id = id }, true
        end
    end
    for id in pairs(reported_sales) do
        if not sales[id] then
            changes[#changes + 1], reported_sales[id] = { id = id, deleted = true }, nil
        end
    end
    for first_index = 1, #changes, MAX_SALES_PER_MESSAGE do
        local last_index = math.min(#changes, first_index + MAX_SALES_PER_MESSAGE - 1)
        supervisor.send_message({ sales = { unpack(changes, first_index, last_index) } })
    end
    reported_tag = tag
end

local function send_report()
    report_sale_changes()
    local open_breakers = CircuitBreaker.list_open_names()
    supervisor.send_message({ worker = {
        pid = ngx.worker.pid(), ready = catalog.is_loaded(), tier = flush_counters(),
        warming_up = load_shedding.is_warming_up,
        capacity = math.floor(load_shedding.capacity), load = math.floor(load_shedding.request_rate),
        queue_delay_seconds = load_shedding.get_max_queue_delay(),
        open_breakers = open_breakers[1] and open_breakers,
        clock_offset_ms = math.floor(ngx.now() * 1000) - redis_clock.get_time_ms(),
    } })
    order_log.flush_lines()
    should_sample_peer = true
end

function traffic.start_reporting()
    -- The timer also runs when the worker exits.
    assert(ngx.timer.every(REPORT_INTERVAL_SECONDS, send_report))
end

local function create_outcome_counters(sale, route_name)
    -- One request per report interval is checked for X-Forwarded-For, to detect an untrusted proxy.
    if should_sample_peer and sale ~= NO_SALE then
        should_sample_peer = false
        if ngx.var.http_x_forwarded_for then
            supervisor.send_message({ peer = ngx.var.realip_remote_addr })
        end
    end
    local route_counters, outcome_counters = counters[sale] or {}, {}
    counters[sale], route_counters[route_name] = route_counters, outcome_counters
    return outcome_counters
end

---@param sale table|false|nil
---@param route_name string
---@param outcome string
function traffic.count_response(sale, route_name, outcome)
    if get_unix_second() ~= current_second then
        flush_counters()
    end
    sale = sale or NO_SALE
    local route_counters = counters[sale]
    local outcome_counters = route_counters and route_counters[route_name] or create_outcome_counters(sale, route_name)
    outcome_counters[outcome] = (outcome_counters[outcome] or 0) + 1
end

return traffic
