-- Runs the scripts of lua/redis, each on the node that owns the sale's slot.
local keys = require("contract.wire").keys
local RedisNode = require("edge.clients.redis_node")
local redis_routes = require("edge.clients.redis_routes")
local config = require("edge.lib.config")
local json = require("edge.lib.json")

local redis = {}

-- If a slot migration outlasts these attempts, the sale uses the ledger fallback until the migration ends.
local MAX_ATTEMPTS, MIGRATION_RETRY_DELAY_SECONDS = 5, 0.04

local function evaluate_script(connection, script, key, argument)
    local reply, err = connection:evalsha(script.sha, 2, key, key .. keys.guard, argument)
    if reply == false and err:find("^NOSCRIPT") then
        return connection:eval(script.source, 2, key, key .. keys.guard, argument)
    end
    return reply, err
end

local last_log_time = 0

local function log_script_error(err, sale_id)
    if last_log_time ~= ngx.time() then
        last_log_time = ngx.time()
        ngx.log(ngx.WARN, "a script failed in Redis for sale ", sale_id, ": ", err)
    end
end

---@return table|nil reply, RedisNode|false|nil timed_out_node, boolean|nil may_have_run
local function run_with_redirects(script_name, sale_id, request, is_probe)
    local key = keys.sale:format(sale_id)
    for _ = 1, MAX_ATTEMPTS do
        local node = redis_routes.get_node(key)
        if not node or not (is_probe or node.breaker:allow_call()) then
            return nil
        end
        local reply, err = node:run_command(evaluate_script, config.scripts[script_name], key, json.encode(request))
        if reply then
            node.breaker:record_success()
            return json.decode(reply)
        elseif err:find("user_script", 1, true) then
            -- One sale's corrupt keys must not open the breaker of a node that other sales use.
            log_script_error(err, sale_id)
            node.breaker:record_success()
            return nil
        end
        local host, port = node:parse_redirect(err)
        if not host and not RedisNode.is_migration_error(err) then
            node.breaker:record_failure(err)
            return nil, err == "timeout" and node, reply == nil and err ~= "connection refused"
        end
        node.breaker:record_success() -- the node is available for its other sales
        if host then
            redis_routes.set_node(key, host, port)
        else
            -- ASK is not followed: because of the guard key, the importing node rejects the script too.
            ngx.sleep(MIGRATION_RETRY_DELAY_SECONDS)
        end
    end
end

---@return RedisNode|false|nil timed_out_node
local function send_probe(sale_id)
    local _, timed_out_node = run_with_redirects("inspect", sale_id, {}, true)
    return timed_out_node
end

---@param script_name string
---@param sale_id string
---@param request table
---@return table|nil reply, boolean|nil may_have_run whether a script without a reply may have been executed
function redis.run_script(script_name, sale_id, request)
    local reply, timed_out_node, may_have_run = run_with_redirects(script_name, sale_id, request, false)
    if timed_out_node then
        timed_out_node.breaker:start_background_probe(send_probe, sale_id)
    end
    return reply, may_have_run
end

return redis
