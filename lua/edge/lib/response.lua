-- Writes every response. The functions return the outcome for the traffic counters: an error code, "queued", "held",
-- or nil for any other success.
local problems = require("contract.problems")
local BoundedCache = require("edge.lib.bounded_cache")
local error_page = require("edge.lib.error_page")
local json = require("edge.lib.json")

local header, print = ngx.header, ngx.print

local response = {}

-- Some CDNs cache a response that has no-store but not private.
local UNCACHEABLE = "private, no-store"
local OUTCOMES_BY_STATUS = { [ngx.HTTP_CREATED] = "held", [ngx.HTTP_ACCEPTED] = "queued" }

---@param status integer
---@param body string
local function send_body(status, body)
    ngx.status = status
    header["Content-Length"] = #body
    print(body)
end

---@param code string
---@param detail string|nil
---@param extensions table|nil
---@return string
local function encode_problem(code, detail, extensions)
    local problem, fields = problems[code], {}
    for name, value in pairs(extensions or {}) do
        fields[name] = value
    end
    fields.type, fields.title, fields.status = "urn:seckill:" .. code, problem.title, problem.status
    fields.code, fields.detail = code, detail or problem.title
    return json.encode(fields)
end

local default_bodies = {}
for code in pairs(problems) do
    default_bodies[code] = encode_problem(code)
end

--- Sends an error response. The content type is nginx's default_type, except for a browser on a page URL.
---@param code string a key of contract.problems
---@param detail string|nil
---@param retry_seconds integer|nil by default random from 1 to 3, so that clients do not retry simultaneously
---@param extensions table|nil additional problem fields; they cannot replace the standard ones
---@return string code
function response.send_problem(code, detail, retry_seconds, extensions)
    local problem = problems[code]
    if problem.retry or retry_seconds then
        header["Retry-After"] = retry_seconds or math.random(3)
    elseif problem.status == 401 then
        header["WWW-Authenticate"] = "Bearer"
    end
    header["Cache-Control"] = UNCACHEABLE
    -- No page URL returns 409, so the most frequent response skips the check.
    if problem.status ~= ngx.HTTP_CONFLICT and error_page.is_expected() then
        for name, value in pairs(error_page.HEADERS) do
            header[name] = value
        end
        send_body(problem.status, error_page.render_html(problem))
        return code
    end
    send_body(problem.status,
        (detail or extensions) and encode_problem(code, detail, extensions) or default_bodies[code])
    return code
end

local item_bodies = {}
for code, problem in pairs(problems) do
    item_bodies[code] = problem.status == ngx.HTTP_CONFLICT and BoundedCache.new(4000) or nil
end

--- Sends an error response with the field item and the default detail. The body of a 409 is cached.
---@param code string a key of contract.problems
---@param item string
---@return string code
function response.send_item_problem(code, item)
    local cache = item_bodies[code]
    if not cache then
        return response.send_problem(code, nil, nil, { item = item })
    end
    header["Cache-Control"] = UNCACHEABLE
    send_body(ngx.HTTP_CONFLICT,
        cache.values[item] or cache:store_value(item, encode_problem(code, nil, { item = item })))
    return code
end

---@param status integer
---@param body string
---@param cache_control string|nil
---@return string|nil outcome
function response.send_json(status, body, cache_control)
    header["Content-Type"] = "application/json"
    header["Cache-Control"] = cache_control or UNCACHEABLE
    send_body(status, body)
    return OUTCOMES_BY_STATUS[status]
end

--- Sends a 200 that no cache may store.
---@param content_type string
---@param body string
function response.send_uncacheable(content_type, body)
    header["Content-Type"], header["Cache-Control"] = content_type, UNCACHEABLE
    return send_body(ngx.HTTP_OK, body)
end

local ACCEPTS_GZIP_PATTERN = [[\bgzip\b(?! *; *q=0(?![.0]*[1-9]))]]

--- Sends a page or an asset of the catalog.
---@param file { body: string, gzip: string, etag: string, headers: string[] }
function response.send_file(file)
    for i = 1, #file.headers, 2 do
        header[file.headers[i]] = file.headers[i + 1]
    end
    local cached_etags = ngx.var.http_if_none_match
    if cached_etags and string.find(cached_etags, file.etag, 1, true) then
        ngx.status = ngx.HTTP_NOT_MODIFIED
        return
    end
    if ngx.re.find(ngx.var.http_accept_encoding or "", ACCEPTS_GZIP_PATTERN, "jo") then
        header["Content-Encoding"] = "gzip"
        return send_body(ngx.HTTP_OK, file.gzip)
    end
    return send_body(ngx.HTTP_OK, file.body)
end

--- Starts a 200 whose body is written with send_chunk.
---@param cache_control string
function response.start_json_stream(cache_control)
    header["Content-Type"] = "application/json"
    header["Cache-Control"] = cache_control
end

--- Writes and flushes chunk. Returns false if the write failed.
---@param chunk string
---@return boolean
function response.send_chunk(chunk)
    return print(chunk) ~= nil and ngx.flush(true) ~= nil
end

--- Closes the connection, so that no client or cache treats the truncated body as complete.
function response.abort_stream()
    return ngx.exit(ngx.ERROR)
end

function response.send_no_content()
    return ngx.exit(ngx.HTTP_NO_CONTENT)
end

local NGINX_ERRORS = {
    [404] = { code = "not_found" },
    [405] = { code = "method_not_allowed" },
    [413] = { code = "too_large", detail = "the request body exceeds 4 kB" },
    [414] = { code = "too_large", detail = "the request URL exceeds 32 kB" },
    [429] = { code = "rate_limited" },
    [500] = { code = "unavailable" },
    [503] = { code = "overloaded" },
}
local DEFAULT_NGINX_ERROR = {
    code = "invalid_request", detail = "the request is not valid HTTP, or a header exceeds 32 kB",
}

--- Sends the problem that corresponds to the error status that nginx has set.
---@return string code
function response.send_nginx_error()
    local nginx_error = NGINX_ERRORS[ngx.status] or DEFAULT_NGINX_ERROR
    return response.send_problem(nginx_error.code, nginx_error.detail)
end

return response
