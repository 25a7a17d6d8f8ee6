local fake_nginx = require("test.support.fake_nginx")

--- Returns a cosocket from which input can be read, and which is then closed.
local function create_socket(input)
    local socket = { unread_input = input }
    local function consume_input(length, delimiter_length)
        if not length or length > #socket.unread_input then
            return nil, "closed"
        end
        local bytes = socket.unread_input:sub(1, length)
        socket.unread_input = socket.unread_input:sub(length + delimiter_length + 1)
        return bytes
    end
    local function read_until(delimiter)
        local index = socket.unread_input:find(delimiter, 1, true)
        return consume_input(index and index - 1, #delimiter)
    end
    function socket.receiveuntil(_, delimiter)
        return function() return read_until(delimiter) end
    end
    function socket.receive(_, pattern)
        if pattern == "*l" then
            return read_until("\r\n")
        end
        return consume_input(pattern == "*a" and #socket.unread_input or pattern, 0)
    end
    return socket
end

describe("http_parser", function()
    fake_nginx.start_worker()
    local read_response = require("edge.clients.http_parser").read_response
    local OK_LINE, LENGTH_AND_BODY = "HTTP/1.1 200 OK\r\n", "Content-Length: 5\r\n\r\nhello"
    local CHUNKED_HEAD = OK_LINE .. "Transfer-Encoding: chunked\r\n\r\n"

    for description, input in pairs({
        ["Content-Length"] = OK_LINE .. LENGTH_AND_BODY,
        ["a preceding 1xx response"] = "HTTP/1.1 100 Continue\r\n\r\n" .. OK_LINE .. LENGTH_AND_BODY,
        ["chunks, an extension and a trailer"] = CHUNKED_HEAD .. "2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\nDigest: z\r\n\r\n",
    }) do
        it("reads exactly one response with " .. description, function()
            local socket = create_socket(input .. "next")
            assert.same({ status = 200, body = "hello", is_reusable = true }, read_response(socket))
            assert.equal("next", socket.unread_input)
        end)
    end

    it("reads no body after a 204", function()
        local socket = create_socket("HTTP/1.1 204 No Content\r\n\r\nnext")
        assert.same({ status = 204, body = "", is_reusable = true }, read_response(socket))
    end)

    it("does not reuse a connection after Connection: close, HTTP/1.0 or a body without a length", function()
        for _, input in ipairs({
            OK_LINE .. "CONNECTION: Close\r\n" .. LENGTH_AND_BODY, "HTTP/1.0 200 OK\r\n" .. LENGTH_AND_BODY,
            OK_LINE .. "\r\nhello",
        }) do
            assert.same({ status = 200, body = "hello", is_reusable = false }, read_response(create_socket(input)))
        end
    end)

    it("returns an error for a malformed or truncated response", function()
        for input, expected_error in pairs({
            ["SSH-2.0\r\n\r\n"] = "no HTTP/1.x status line",
            [CHUNKED_HEAD .. "xyz\r\n"] = "invalid chunk size",
            [CHUNKED_HEAD .. "5\r\nhello\r\n"] = "closed",
            [OK_LINE .. "Content-Length: 6\r\n\r\nhello"] = "closed",
            [OK_LINE] = "closed",
        }) do
            local response, err = read_response(create_socket(input))
            assert.is_nil(response)
            assert.matches(expected_error, err, 1, true)
        end
    end)
end)
