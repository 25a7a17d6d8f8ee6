-- Memory that all workers share. It has no lock, which makes it far cheaper than a shared dict:
-- use it only for values that tolerate an occasional lost update.
local ffi = require("ffi")

ffi.cdef([[
void *mmap(void *address, size_t length, int protection, int flags, int descriptor, long offset);
int munmap(const void *address, size_t length);
]])

local PROT_READ, PROT_READ_WRITE = 0x01, 0x03
local MAP_SHARED, MAP_SHARED_ANONYMOUS = 0x01, 0x21

local shared_memory = {}

--- Returns a pointer to count zeroed values. Call it while modules load, before nginx forks.
---@param ctype ffi.ctype*
---@param count integer
---@return ffi.cdata*
function shared_memory.allocate_array(ctype, count)
    local byte_count = ffi.sizeof(ctype) * count
    local address = ffi.C.mmap(nil, byte_count, PROT_READ_WRITE, MAP_SHARED_ANONYMOUS, -1, 0)
    assert(ffi.cast("intptr_t", address) ~= -1, "mmap of anonymous shared memory failed")
    return ffi.gc(ffi.cast(ffi.typeof("$ *", ctype), address), function()
        ffi.C.munmap(address, byte_count) -- after a reload
    end)
end

--- Maps, read-only and until unmap_file, part of a file that another process writes.
---@param descriptor integer
---@param offset integer
---@param byte_count integer
---@return ffi.cdata*
function shared_memory.map_file(descriptor, offset, byte_count)
    local address = ffi.C.mmap(nil, byte_count, PROT_READ, MAP_SHARED, descriptor, offset)
    assert(ffi.cast("intptr_t", address) ~= -1, "mmap of a shared file failed; start nginx through `seckill edge`")
    return address
end

---@type fun(address: ffi.cdata*, byte_count: integer)
shared_memory.unmap_file = ffi.C.munmap

--- Returns the monotonic time in seconds, which is comparable between workers.
---@type fun(): number
shared_memory.get_time = require("resty.core.time").monotonic_time

--- Returns get_time(), after refreshing nginx's cached time if timestamp is later. The cached time does not advance
--- while a worker is busy or descheduled, so a past timestamp from another worker can appear to be in the future.
---@param timestamp number
---@return number
function shared_memory.get_time_for_comparison(timestamp)
    if timestamp > shared_memory.get_time() then
        ngx.update_time()
    end
    return shared_memory.get_time()
end

return shared_memory
