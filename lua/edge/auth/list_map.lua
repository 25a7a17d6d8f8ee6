-- Reads the access lists from the shared memory that the edge's Go process writes.
-- worker/internal/protocol/listmap defines the layout.
local bit = require("bit")
local ffi = require("ffi")
local shared_memory = require("edge.lib.shared_memory")

ffi.cdef([[
typedef struct { uint32_t count; uint8_t lengths[132]; } seckill_prefix_lengths;
typedef struct { uint32_t buyers; seckill_prefix_lengths ipv4, ipv6; } seckill_list_summary;
typedef struct { uint64_t table; char salt[16]; seckill_list_summary blocked, allowed; } seckill_list_header;
typedef struct { uint32_t hash, digest[2], expires; } seckill_list_slot;
uint32_t crc32(unsigned long crc, const void *bytes, unsigned int length);
]])

local C, band, bor, lshift, rshift = ffi.C, bit.band, bit.bor, bit.lshift, bit.rshift

local list_map = {}

-- `seckill edge` opens the file, and nginx inherits the descriptor.
local FILE_DESCRIPTOR = 3
local REGION_BYTES, SLOTS_PER_FILTER_WORD = 2 ^ 32, 2

local header = ffi.cast("const seckill_list_header *",
    shared_memory.map_file(FILE_DESCRIPTOR, 0, ffi.sizeof("seckill_list_header")))
local salt = ffi.string(header.salt, ffi.sizeof(header.salt))

--- Whether each list has ever had a buyer entry, and the prefix lengths that its address ranges have had.
list_map.blocked_summary, list_map.allowed_summary = header.blocked, header.allowed

local mapped_location, mapped_bytes, filter, word_count, slots, slot_count = 0, 0, nil, 0, nil, 0

---@param location integer header.table: the hash table's file offset plus its slot count
local function remap_table(location)
    local new_slot_count = location % REGION_BYTES
    local new_word_count = new_slot_count / SLOTS_PER_FILTER_WORD
    local byte_count = new_word_count * ffi.sizeof("uint32_t") + new_slot_count * ffi.sizeof("seckill_list_slot")
    local address = ffi.cast("const int32_t *",
        shared_memory.map_file(FILE_DESCRIPTOR, location - new_slot_count, byte_count))
    if filter then
        shared_memory.unmap_file(filter, mapped_bytes)
    end
    mapped_location, mapped_bytes, filter, word_count = location, byte_count, address, new_word_count
    slots, slot_count = ffi.cast("const seckill_list_slot *", address + new_word_count), new_slot_count
end

--- Maps the current hash table, and returns true if the lists are loaded. Call it before has_entry, with no yield
--- in between.
---@return boolean
function list_map.refresh_mapping()
    local location = tonumber(header.table)
    if location ~= mapped_location then
        remap_table(location)
    end
    return location ~= 0
end

--- Returns the handle that identifies a list to has_entry.
---@param name string the list's name in Go, such as "block/buyer"
---@return table
function list_map.create_handle(name)
    return { salted_prefix = salt .. name .. "\0", seed = C.crc32(0, name .. "\0", #name + 1) }
end

local digest = ffi.new("uint32_t[2]")

local function probe_slots(handle, bytes, length, hash)
    ffi.copy(digest, ngx.sha1_bin(handle.salted_prefix .. ffi.string(bytes, length)), ffi.sizeof(digest))
    local i = hash % slot_count
    while slots[i].expires ~= 0 do
        local slot = slots[i]
        if slot.hash == hash and slot.digest[0] == digest[0] and slot.digest[1] == digest[1] then
            return slot.expires > ngx.time()
        end
        i = (i + 1) % slot_count
    end
    return false
end

--- Returns true if the list has an unexpired entry for the value.
---@param handle table from create_handle
---@param bytes string|ffi.cdata* the value
---@param length integer
---@return boolean
function list_map.has_entry(handle, bytes, length)
    local hash = C.crc32(handle.seed, bytes, length)
    if band(filter[hash % word_count], bor(lshift(1, rshift(hash, 27)), lshift(1, rshift(hash, 22)))) ~= 0 then
        return false
    end
    local is_found = probe_slots(handle, bytes, length, hash)
    if tonumber(header.table) == mapped_location then
        return is_found
    end
    list_map.refresh_mapping() -- the hash table was replaced during this lookup
    return list_map.has_entry(handle, bytes, length)
end

return list_map
