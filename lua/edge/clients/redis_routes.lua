-- Maps each sale to its Redis node. The servers in SECKILL_REDIS_URL are the seed nodes: sentinels, cluster nodes, or
-- one standalone server. There is no slot map, because a sale has one slot and any node can redirect to its owner.
local RedisNode = require("edge.clients.redis_node")
local Batcher = require("edge.lib.batcher")
local config = require("edge.lib.config")
local CircuitBreaker = require("edge.limits.circuit_breaker")

local redis_routes = {}

-- The minimum interval between two lookups of one route.
local LOOKUP_INTERVAL_SECONDS = 0.2

local settings = config.redis
local has_sentinels = settings.master_set ~= ""

local seed_nodes, preferred_index = {}, 1
for i, server in ipairs(settings.servers) do
    seed_nodes[i] = RedisNode.new(server.host, server.port, has_sentinels and settings.sentinel or settings)
end

-- Successive masters of a Sentinel set share one breaker. Each cluster node has its own.
local master_breaker = has_sentinels and CircuitBreaker.new("Redis")
local nodes_by_address = {}

local function get_or_create_node(host, port, name)
    local node = RedisNode.new(host, port, settings)
    local address = node.host .. ":" .. port
    if not nodes_by_address[address] then
        node.breaker = master_breaker or CircuitBreaker.new(name or "Redis " .. address)
        nodes_by_address[address] = node
    end
    return nodes_by_address[address]
end

local single_node = #seed_nodes == 1 and not has_sentinels
    and get_or_create_node(seed_nodes[1].host, seed_nodes[1].port, "Redis") or nil

local function query_sentinel(connection)
    local address, err = connection:sentinel("get-master-addr-by-name", settings.master_set)
    if type(address) ~= "table" then
        return nil, err or "the sentinel has no master named " .. settings.master_set
    end
    return get_or_create_node(address[1], tonumber(address[2]))
end

local function query_cluster(connection, seed_node, key)
    local reply, err = connection:exists(key)
    if reply or RedisNode.is_migration_error(err) then
        return get_or_create_node(seed_node.host, seed_node.port)
    end
    local host, port = seed_node:parse_redirect(err)
    return host and get_or_create_node(host, port), err
end

local function is_failing(route)
    return not route.node or route.node.breaker.failure_count > 0
end

local function resolve_route(_, route)
    -- A partitioned seed node keeps returning the previous owner, so a failing route starts at the next seed node.
    local first_index = preferred_index + (route.node and is_failing(route) and 1 or 0)
    local node, err
    for attempt = 0, #seed_nodes - 1 do
        local index = (first_index + attempt - 1) % #seed_nodes + 1
        local seed_node = seed_nodes[index]
        node, err = seed_node:run_command(has_sentinels and query_sentinel or query_cluster, seed_node, route.key)
        if node then
            preferred_index, route.node, route.has_lookup_failed = index, node, false
            return {}
        end
    end
    if not route.has_lookup_failed then
        ngx.log(ngx.WARN, "the master lookup failed on every server in SECKILL_REDIS_URL: ", err)
    end
    route.has_lookup_failed = true
end

local RESOLVER_OPTIONS = {
    run_batch = resolve_route, max_jobs = 10000, max_batches = 1, delay_seconds = LOOKUP_INTERVAL_SECONDS,
}

local routes = {}

local function get_route(key)
    local route_key = has_sentinels or key -- with sentinels, all keys share one route
    if not routes[route_key] then
        local route = { key = key, node = single_node or false, has_lookup_failed = false }
        route.resolver, routes[route_key] = Batcher.new(RESOLVER_OPTIONS, route), route
    end
    return routes[route_key]
end

--- Returns the cached owner of key. Only the first lookup of a key blocks; later ones run in the background.
---@param key string
---@return RedisNode|false
function redis_routes.get_node(key)
    local route = get_route(key)
    if not route.node and not route.has_lookup_failed then
        route.resolver:submit_job(true)
    elseif has_sentinels or (is_failing(route) and route.node ~= single_node) then
        -- Sentinels are queried continuously, because a replaced master can continue to accept commands.
        route.resolver:trigger_batch()
    end
    return route.node
end

--- Records the target of a MOVED redirect as the owner of key.
---@param key string
---@param host string
---@param port integer
function redis_routes.set_node(key, host, port)
    get_route(key).node = get_or_create_node(host, port)
end

return redis_routes
