-- Reads one HTTP/1.x response from a cosocket, in any framing that RFC 9112 allows a proxy to choose.
local http_parser = {}

---@class HTTPResponse
---@field status integer
---@field body string
---@field is_reusable boolean whether the connection can carry another request

--- Returns the status and the lowercase head of the final response, skipping 1xx responses.
---@param socket table
---@return integer|nil status, string head_or_error
local function read_head(socket)
    local read_until_blank_line = socket:receiveuntil("\r\n\r\n")
    while true do
        local head, err = read_until_blank_line()
        if not head then
            return nil, err
        end
        local status = tonumber(head:match("^HTTP/1%.[01] (%d%d%d)"))
        if not status then
            return nil, "the response has no HTTP/1.x status line"
        elseif status >= ngx.HTTP_OK then
            return status, head:lower()
        end
    end
end

---@param socket table
---@return string|nil body, string|nil error
local function read_chunked_body(socket)
    local chunks = {}
    repeat
        local line, err = socket:receive("*l")
        local chunk_size = line and tonumber(line:match("^%x+") or "", 16)
        if not chunk_size then
            return nil, err or "the response has an invalid chunk size"
        end
        chunks[#chunks + 1], err = socket:receive(chunk_size)
        -- An empty line ends each chunk. After the last chunk, trailer fields may precede it.
        while not err and line ~= "" do
            line, err = socket:receive("*l")
        end
        if err then
            return nil, err
        end
    until chunk_size == 0
    return table.concat(chunks)
end

---@param socket table a connected cosocket on which one request, not HEAD, has been sent
---@return HTTPResponse|nil, string|nil error
function http_parser.read_response(socket)
    local status, head = read_head(socket)
    if not status then
        return nil, head
    end
    local is_reusable = head:find("^http/1%.1") ~= nil and not head:find("\nconnection:[^\r]*close")
    local content_length = tonumber(head:match("\ncontent%-length:%s*(%d+)"))
    local body, err
    if status == ngx.HTTP_NO_CONTENT or status == ngx.HTTP_NOT_MODIFIED then
        body = ""
    elseif head:find("\ntransfer%-encoding:[^\r]*chunked") then
        body, err = read_chunked_body(socket)
    elseif content_length then
        body, err = socket:receive(content_length)
    else
        is_reusable = false
        body, err = socket:receive("*a")
    end
    return body and { status = status, body = body, is_reusable = is_reusable }, err
end

return http_parser
