-- A Bloom filter of the buyers who have an order in one sale, built from the sale's buyer log in Redis.
local bit = require("bit")
local ffi = require("ffi")

local band, bor, lshift, rshift, rol = bit.band, bit.bor, bit.lshift, bit.rshift, bit.rol

---@class BloomFilter
---@field epoch string of the buyer log
---@field length integer bytes of the buyer log that have been applied
---@field tail string the last OVERLAP_BYTES of those bytes
local BloomFilter = {}
BloomFilter.__index = BloomFilter

local HASH_BYTES = 4
-- With two probes the false positive rate is at most 1 in 250. A false positive costs one request to Redis.
local MIN_BITS_PER_BUYER, MIN_BITS, MAX_BITS = 32, 2 ^ 16, 2 ^ 28
-- Each read overlaps the previous one, which detects a log that has diverged, for example after a failover.
local OVERLAP_BYTES = 2 * HASH_BYTES

--- Equals the buyer hash of Go's package wire. It is never 0, because zeros indicate a missing part of the buyer log.
---@param buyer string
---@return integer
function BloomFilter.hash_buyer(buyer)
    return math.max(1, ngx.crc32_short(buyer))
end

---@return BloomFilter
function BloomFilter.new()
    return setmetatable({ epoch = "", length = 0, tail = "", mask = 0, words = false }, BloomFilter)
end

local function get_bit_indexes(self, hash)
    return band(hash, self.mask), band(rol(hash, 16) + rshift(hash, 3), self.mask)
end

--- Has no effect before the first apply_log.
---@param hash integer
function BloomFilter:add_hash(hash)
    local words = self.words
    if words then
        local first_bit, second_bit = get_bit_indexes(self, hash)
        words[rshift(first_bit, 5)] = bor(words[rshift(first_bit, 5)], lshift(1, first_bit))
        words[rshift(second_bit, 5)] = bor(words[rshift(second_bit, 5)], lshift(1, second_bit))
    end
end

--- Must not be called before the first apply_log.
---@param hash integer
---@return boolean
function BloomFilter:may_contain(hash)
    local first_bit, second_bit = get_bit_indexes(self, hash)
    return band(self.words[rshift(first_bit, 5)], lshift(1, first_bit)) ~= 0
        and band(self.words[rshift(second_bit, 5)], lshift(1, second_bit)) ~= 0
end

--- Returns the status script's argument that requests the rest of the buyer log.
---@return { epoch: string, offset: integer }
function BloomFilter:get_log_cursor()
    return { epoch = self.epoch, offset = self.length - #self.tail }
end

local function reset_filter(self, log)
    local bit_count = MIN_BITS
    while bit_count < MAX_BITS and bit_count < 4 * MIN_BITS_PER_BUYER * log.length / HASH_BYTES do
        bit_count = bit_count * 2
    end
    self.epoch, self.length, self.tail = log.epoch, 0, ""
    self.mask, self.words = bit_count - 1, ffi.new("int32_t[?]", bit_count / 32)
end

--- Adds a segment of the buyer log, and returns true if the filter now contains every buyer in the log.
---@param log { epoch: string, length: integer, offset: integer, bytes: string }
---@return boolean
function BloomFilter:apply_log(log)
    local bytes = log.bytes
    local is_contiguous = self.words and log.epoch == self.epoch and log.offset == self.length - #self.tail
        and bytes:sub(1, #self.tail) == self.tail
    local is_undersized = self.mask + 1 < math.min(MAX_BITS, MIN_BITS_PER_BUYER * log.length / HASH_BYTES)
    if not is_contiguous or is_undersized then
        reset_filter(self, log)
        if log.offset ~= 0 then
            return false
        end
    end
    local hashes = ffi.cast("const uint32_t *", bytes)
    for i = 0, #bytes / HASH_BYTES - 1 do
        if hashes[i] == 0 then -- SETRANGE pads a missing range with zeros
            return false
        end
        self:add_hash(hashes[i])
    end
    self.length, self.tail = log.offset + #bytes, bytes:sub(-OVERLAP_BYTES)
    return self.length == log.length
end

return BloomFilter
