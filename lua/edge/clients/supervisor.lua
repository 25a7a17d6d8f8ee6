-- Sends messages to the `seckill edge` process, which has set nginx's standard output to a socket.
local ffi = require("ffi")
local json = require("edge.lib.json")

ffi.cdef("long send(int socket, const char *data, size_t length, int flags);")

local STDOUT, MSG_DONTWAIT, EAGAIN = 1, 0x40, 11
-- A message that fails with EAGAIN is retried by the next call. Messages above this limit are dropped.
local MAX_PENDING_MESSAGES = 200

local supervisor = {}

local pending_messages = {}

--- Never blocks.
---@param message table
function supervisor.send_message(message)
    if #pending_messages < MAX_PENDING_MESSAGES then
        pending_messages[#pending_messages + 1] = json.encode(message)
    end
    while pending_messages[1] do
        local sent_bytes = ffi.C.send(STDOUT, pending_messages[1], #pending_messages[1], MSG_DONTWAIT)
        if sent_bytes < 0 and ffi.errno() == EAGAIN then
            return
        end
        table.remove(pending_messages, 1)
    end
end

return supervisor
