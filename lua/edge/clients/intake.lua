-- Calls the intakes over HTTP/1.1, and fails over to the next one on an error. Every call is idempotent.
local problems = require("contract.problems")
local http_parser = require("edge.clients.http_parser")
local config = require("edge.lib.config")
local json = require("edge.lib.json")
local CircuitBreaker = require("edge.limits.circuit_breaker")

local intake = {}

--- The value that send_request returns for a 204.
intake.NO_CONTENT = {}

local CONNECT_TIMEOUT_MS, RESPONSE_TIMEOUT_MS = 500, 3000
local IDLE_TIMEOUT_MS, POOL_SIZE = 60000, 64
local LOG_INTERVAL_SECONDS = 10

local servers, preferred_index = {}, nil
for i, server in ipairs(config.intakes) do
    local address = server.host .. ":" .. server.port
    servers[i] = {
        host = config.hosts[server.host] or server.host, port = server.port,
        breaker = CircuitBreaker.new("intake " .. address), next_log_time = 0,
        request_head = " HTTP/1.1\r\nHost: " .. address .. "\r\nAuthorization: Bearer " .. config.intake_secret
            .. "\r\nAccept-Encoding: identity\r\nContent-Length: ",
    }
end

---@return HTTPResponse|nil, string|nil error
local function perform_round_trip(socket, server, method, path, body)
    socket:settimeouts(CONNECT_TIMEOUT_MS, RESPONSE_TIMEOUT_MS, RESPONSE_TIMEOUT_MS)
    local ok, err = socket:connect(server.host, server.port)
    if ok then
        ok, err = socket:send({ method, " ", path, server.request_head, #body, "\r\n\r\n", body })
    end
    if not ok then
        return nil, err
    end
    local response, read_error = http_parser.read_response(socket)
    if response and response.is_reusable then
        socket:setkeepalive(IDLE_TIMEOUT_MS, POOL_SIZE)
    end
    return response, read_error
end

--- Accepts only a 204, a 2xx with JSON, or a problem of the contract, so that a response that a proxy
--- generated is never mistaken for the intake's.
---@param response HTTPResponse
---@return table|nil decoded_body, string|nil error
local function decode_body(response)
    local status = response.status
    if status == ngx.HTTP_NO_CONTENT then
        return intake.NO_CONTENT
    elseif status == ngx.HTTP_UNAUTHORIZED then
        return nil, "status 401: the edge and the intake have different values of SECKILL_INTAKE_SECRET"
    end
    local decoded_body = json.decode(response.body)
    if type(decoded_body) ~= "table" then
        return nil, "the body of its " .. status .. " response is not a JSON object"
    elseif status >= 300
        and not (problems[decoded_body.code] and decoded_body.type == "urn:seckill:" .. decoded_body.code) then
        return nil, "the body of its " .. status .. " response is not a Seckill problem"
    end
    return decoded_body
end

--- The breaker logs only consecutive failures, so it would miss a path that always fails while other paths succeed.
local function log_failure(server, method, path, err)
    if ngx.now() >= server.next_log_time and not server.breaker:is_open() then
        server.next_log_time = ngx.now() + LOG_INTERVAL_SECONDS
        ngx.log(ngx.WARN, "no readable response from ", server.breaker.name, " to ", method, " ", path, ": ", err)
    end
end

---@return integer|nil status, table|nil decoded_body
local function call_server(server, method, path, body)
    if not server.breaker:allow_call() then
        return nil
    end
    local socket = ngx.socket.tcp()
    local response, err = perform_round_trip(socket, server, method, path, body)
    socket:close() -- no effect on a socket that was returned to the pool
    local decoded_body
    if response then
        decoded_body, err = decode_body(response)
    end
    if not decoded_body then
        log_failure(server, method, path, err)
        return server.breaker:record_failure(err)
    end
    server.breaker:record_success()
    return response.status, decoded_body
end

---@param method string
---@param path string
---@param body string|nil
---@return table|nil decoded_body, string|nil error_code, string|nil detail, string|nil item
function intake.send_request(method, path, body)
    preferred_index = preferred_index or math.random(#servers)
    local first_index, problem = preferred_index, {}
    for attempt = 0, #servers - 1 do
        local index = (first_index + attempt - 1) % #servers + 1
        local status, decoded_body = call_server(servers[index], method, path, body or "")
        if status and status < 300 then
            preferred_index = index
            return decoded_body
        end
        problem = decoded_body or problem
        if status and status < 500 then
            break
        end
    end
    return nil, problem.code or "unavailable", problem.detail, problem.item
end

return intake
