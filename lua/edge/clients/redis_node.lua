-- One Redis server or sentinel, and this worker's connection pool for it.
local config = require("edge.lib.config")

-- Debian packages lua-resty-redis as nginx.redis.
local client = require(package.searchpath("resty.redis", package.path) and "resty.redis" or "nginx.redis")

---@class RedisNode
---@field host string
---@field port integer
---@field breaker CircuitBreaker|nil
local RedisNode = {}
RedisNode.__index = RedisNode

-- A command that times out has an unknown outcome.
local COMMAND_TIMEOUT_MS = 1000
local IDLE_TIMEOUT_MS, POOL_SIZE = 60000, 64

---@class RedisOptions
---@field username string
---@field password string
---@field database integer
---@field master_set string|nil if not empty, a connection to a replica is rejected

---@param host string
---@param port integer
---@param options RedisOptions
---@return RedisNode
function RedisNode.new(host, port, options)
    local needs_brackets = host:find(":", 1, true) and host:sub(1, 1) ~= "["
    host = needs_brackets and "[" .. host .. "]" or host
    return setmetatable({ host = host, port = port, options = options }, RedisNode)
end

local function initialize_connection(connection, options)
    local reply, err = true, nil
    if options.password ~= "" then
        reply, err = connection:auth(options.username, options.password)
    end
    if reply and options.database ~= 0 then
        reply, err = connection:select(options.database)
    end
    -- One check per connection suffices: a sentinel that demotes a master closes the master's client connections.
    if reply and (options.master_set or "") ~= "" then
        reply, err = connection:role()
        if reply and reply[1] ~= "master" then
            return nil, "its ROLE is " .. tostring(reply[1]) .. ", expected master"
        end
    end
    return reply, err
end

--- Calls send_command with a pooled connection, and returns its results.
---@param send_command fun(connection: table, ...): any, string|nil
---@param ... any further arguments of send_command
---@return any reply, string|nil error
function RedisNode:run_command(send_command, ...)
    local connection = client:new()
    connection:set_timeout(COMMAND_TIMEOUT_MS)
    local reply, err = connection:connect(config.hosts[self.host] or self.host, self.port)
    if reply and connection:get_reused_times() == 0 then
        reply, err = initialize_connection(connection, self.options)
    end
    if reply then
        reply, err = send_command(connection, ...)
    end
    if reply then
        connection:set_keepalive(IDLE_TIMEOUT_MS, POOL_SIZE)
    else
        connection:close() -- otherwise the next caller could read this command's reply
    end
    return reply, err
end

--- Returns the target of a MOVED error from this node, or nil for any other error.
---@param err string
---@return string|nil host, integer|nil port
function RedisNode:parse_redirect(err)
    local host, port = err:match("^MOVED %d+ (.*):(%d+)$")
    return host == "" and self.host or host, tonumber(port)
end

--- Returns true if err indicates that the slot is migrating between nodes.
---@param err string
---@return boolean
function RedisNode.is_migration_error(err)
    return (err:find("^TRYAGAIN") or err:find("^ASK ")) ~= nil
end

return RedisNode
