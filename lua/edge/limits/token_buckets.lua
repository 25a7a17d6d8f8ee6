-- Token buckets by key, in a fixed-size, two-way set-associative table that all workers share. A bucket stores the
-- time at which it will be full again. A new key evicts the fuller bucket of its set, so many infrequent keys evict
-- only each other.
local bit = require("bit")
local ffi = require("ffi")
local crypto = require("edge.lib.crypto")
local shared_memory = require("edge.lib.shared_memory")

ffi.cdef([[
int SHA256_Init(void *context);
int SHA256_Update(void *context, const char *data, size_t length);
int SHA256_Final(void *digest, void *context);
]])

local C, band, max, get_time_for_comparison = ffi.C, bit.band, math.max, shared_memory.get_time_for_comparison

---@class TokenBuckets
local TokenBuckets = {}
TokenBuckets.__index = TokenBuckets

-- rejection_count is the number of rejections since the bucket was last full.
local BUCKET_TYPE = ffi.typeof("struct { double full_at; int32_t tag, rejection_count; }")
local BUCKETS_PER_SET, SALT_BYTES, SHA256_CONTEXT_WORDS = 2, 8, 16

local context, digest = ffi.new("int64_t[?]", SHA256_CONTEXT_WORDS), ffi.new("int32_t[8]")

---@param bucket_count integer a power of two
---@return TokenBuckets
function TokenBuckets.new(bucket_count)
    return setmetatable({
        buckets = shared_memory.allocate_array(BUCKET_TYPE, bucket_count), mask = bucket_count - BUCKETS_PER_SET,
        salt = crypto.generate_random_hex(SALT_BYTES),
    }, TokenBuckets)
end

--- Returns the index of the key's bucket, and evicts another key if it has none.
local function find_bucket(self, key)
    -- The salt prevents a client from choosing a key that collides with another client's.
    C.SHA256_Init(context)
    C.SHA256_Update(context, self.salt, 2 * SALT_BYTES)
    C.SHA256_Update(context, key, #key)
    C.SHA256_Final(digest, context)
    local buckets, set_index, tag = self.buckets, band(digest[0], self.mask), digest[1]
    if buckets[set_index].tag == tag then
        return set_index
    elseif buckets[set_index + 1].tag == tag then
        return set_index + 1
    end
    local index = buckets[set_index].full_at <= buckets[set_index + 1].full_at and set_index or set_index + 1
    buckets[index].tag, buckets[index].full_at = tag, 0
    return index
end

---@class RatePolicy
---@field per_second number
---@field burst_seconds number a full bucket has per_second * burst_seconds + 1 tokens
---@field max_rejections integer|nil after this many rejections, the key gets no token for penalty_seconds
---@field penalty_seconds number|nil

--- Returns nil if a token was available, and otherwise the time until the next one.
---@param key string
---@param policy RatePolicy
---@return number|nil wait_seconds, boolean|nil is_penalized
function TokenBuckets:take_token(key, policy)
    local buckets, index = self.buckets, find_bucket(self, key)
    local full_at, max_rejections = buckets[index].full_at, policy.max_rejections or math.huge
    local now = get_time_for_comparison(full_at - policy.burst_seconds)
    if full_at - now <= policy.burst_seconds then
        if full_at <= now or buckets[index].rejection_count >= max_rejections then
            buckets[index].rejection_count = 0
        end
        buckets[index].full_at = max(full_at, now) + 1 / policy.per_second
        return nil
    end
    local rejection_count = buckets[index].rejection_count
    if rejection_count < max_rejections then
        rejection_count = rejection_count + 1
        buckets[index].rejection_count = rejection_count
        if rejection_count >= max_rejections then
            full_at = now + policy.burst_seconds + policy.penalty_seconds
            buckets[index].full_at = full_at
        end
    end
    return full_at - now - policy.burst_seconds, rejection_count >= max_rejections
end

return TokenBuckets
