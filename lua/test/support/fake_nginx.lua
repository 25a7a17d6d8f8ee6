-- A fake nginx worker: the global ngx, the resty modules that need nginx, the contract and the edge's settings.
local cjson = require("cjson")
local native = require("test.support.native")
local Scheduler = require("test.support.scheduler")

local fake_nginx = {}

--- The fake clock's initial value: 2027-01-15T08:00:00Z.
fake_nginx.START_TIME = 1800000000

local function create_ngx(worker)
    local scheduler = worker.scheduler
    local function start_timer(delay_seconds, callback, ...)
        local arguments = { ... }
        return scheduler:spawn_task(delay_seconds, function() callback(false, unpack(arguments)) end)
    end
    local function start_periodic_timer(interval_seconds, callback)
        return start_timer(interval_seconds, function()
            start_periodic_timer(interval_seconds, callback)
            callback(false)
        end)
    end
    return {
        HTTP_OK = 200, HTTP_CREATED = 201, HTTP_ACCEPTED = 202, HTTP_NO_CONTENT = 204, HTTP_NOT_MODIFIED = 304,
        HTTP_UNAUTHORIZED = 401, HTTP_NOT_FOUND = 404, HTTP_CONFLICT = 409,
        var = {}, header = {},
        now = function() return scheduler.now end,
        time = function() return math.floor(scheduler.now) end,
        update_time = function() end,
        sleep = function(seconds) scheduler:suspend_task(seconds) end,
        timer = { at = start_timer, every = start_periodic_timer },
        worker = { exiting = function() return false end },
        log = function(_, ...) table.insert(worker.log_lines, table.concat({ ... })) end,
        print = function(body) worker.response_body = body end,
        exit = function(status) ngx.status = status end,
        crc32_short = native.compute_crc32,
        re = { find = native.match_regex, match = native.match_regex },
        req = {
            read_body = function() end,
            get_body_data = function() return worker.request_body end,
            get_method = function() return worker.request_method end,
        },
    }
end

local function create_config(limit_overrides)
    local limits = {
        capacity = 1000, warm_up_seconds = 10, max_backlog = 1000, buyer_rate = 5, address_rate = 2, block_seconds = 30,
    }
    for name, value in pairs(limit_overrides) do
        limits[name] = value
    end
    return {
        limits = limits, buyer_secrets = { "current secret", "previous secret" }, intake_secret = "intake secret",
        erased_prefix = "erased:", max_buyer_bytes = 128, max_coupon_bytes = 64, max_quantity = 100,
        max_line_items = 10, max_choices = 5,
    }
end

local function read_contract(name)
    local file = assert(io.open("lua/contract/" .. name .. ".json"))
    local contract = cjson.decode(file:read("*a"))
    file:close()
    return contract
end

local function create_modules(worker, limit_overrides)
    return {
        ["ffi"] = native.ffi,
        ["contract.problems"] = read_contract("problems"),
        ["contract.wire"] = read_contract("wire"),
        ["ngx.base64"] = native,
        ["ngx.semaphore"] = { new = function() return worker.scheduler:create_semaphore() end },
        ["resty.core.time"] = { monotonic_time = ngx.now },
        ["edge.lib.config"] = create_config(limit_overrides),
        ["edge.lib.nginx_variable"] = {
            get_span = function(name)
                local value = ngx.var[name] or ""
                return native.ffi.cast("char *", value), #value
            end,
        },
        ["edge.auth.access_lists"] = {
            is_allowed = function(buyer) return worker.allowed_buyers[buyer] == true end,
            is_loaded = function() return true end,
            is_invited_to_presale = function() return false end,
            check_access = function() end,
        },
    }
end

--- Installs a new worker, and unloads the project's modules so that require returns them in their initial state.
---@param limit_overrides table|nil replaces fields of config.limits
---@return { scheduler: table, log_lines: string[], allowed_buyers: table<string, boolean> }
function fake_nginx.start_worker(limit_overrides)
    local worker = { scheduler = Scheduler.new(fake_nginx.START_TIME), log_lines = {}, allowed_buyers = {} }
    _G.ngx = create_ngx(worker)
    for name in pairs(package.loaded) do
        if name:find("^edge%.") or name:find("^shared%.") or name == "resty.lrucache" then
            package.loaded[name] = nil
        end
    end
    for name, module in pairs(create_modules(worker, limit_overrides or {})) do
        package.loaded[name] = module
    end
    return worker
end

return fake_nginx
