-- Rate limits per buyer and per client address. Each check returns nil if the request is within the limit.
-- The allow list is looked up only for a request that would be rejected.
local access_lists = require("edge.auth.access_lists")
local config = require("edge.lib.config").limits
local TokenBuckets = require("edge.limits.token_buckets")

local var, sub = ngx.var, string.sub

local rate_limit = {}

-- Only a bucket that is not full must be retained, so this suffices for tens of thousands of clients above the limit.
local BUCKET_COUNT = 2 ^ 17
local BUYER_BURST_SECONDS, ADDRESS_BURST_SECONDS = 2, 10
-- A buyer is blocked after BLOCK_THRESHOLD_SECONDS * buyer_rate rejections.
local BLOCK_THRESHOLD_SECONDS = 10

local PURCHASE_POLICY = {
    per_second = config.buyer_rate, burst_seconds = BUYER_BURST_SECONDS, penalty_seconds = config.block_seconds,
    max_rejections = config.block_seconds > 0 and BLOCK_THRESHOLD_SECONDS * config.buyer_rate or nil,
}
local POLL_POLICY = { per_second = 2 * config.buyer_rate, burst_seconds = BUYER_BURST_SECONDS }
local ADDRESS_POLICY = { per_second = config.address_rate, burst_seconds = ADDRESS_BURST_SECONDS }

local purchase_buckets = TokenBuckets.new(BUCKET_COUNT)
local poll_buckets = TokenBuckets.new(BUCKET_COUNT)
local address_buckets = TokenBuckets.new(BUCKET_COUNT)

local function check_rate(buckets, policy, key, buyer, detail)
    if policy.per_second == 0 then
        return nil
    end
    local wait_seconds, is_penalized = buckets:take_token(key, policy)
    if not wait_seconds or access_lists.is_allowed(buyer) then
        return nil
    elseif is_penalized then
        return "blocked", "too many requests: purchases are blocked until Retry-After, but results can be read",
            math.ceil(wait_seconds)
    end
    return "rate_limited", detail, math.ceil(wait_seconds)
end

---@param buyer string
---@return string|nil error_code, string|nil detail, integer|nil retry_seconds
function rate_limit.check_purchase_rate(buyer)
    return check_rate(purchase_buckets, PURCHASE_POLICY, buyer, buyer, "too many purchase requests from this buyer")
end

--- Uses separate buckets and no penalty, so that a buyer who is blocked from purchasing can still read the result.
---@param buyer string
---@return string|nil error_code, string|nil detail, integer|nil retry_seconds
function rate_limit.check_poll_rate(buyer)
    return check_rate(poll_buckets, POLL_POLICY, buyer, buyer, "too many requests from this buyer")
end

local IPV4_MAPPED_PREFIX = string.rep("\0", 10) .. "\255\255"
-- A loopback address belongs to a test or to an untrusted proxy, never to a single buyer, so it is exempt.
local LOOPBACK_ADDRESSES = { ["\127\0\0\1"] = true, [string.rep("\0", 15) .. "\1"] = true }

--- IPv6 addresses are grouped by /64 prefix, the allocation of one subscriber.
---@param buyer string
---@return string|nil error_code, string|nil detail, integer|nil retry_seconds
function rate_limit.check_address_rate(buyer)
    local address = var.binary_remote_addr
    if #address == 16 and sub(address, 1, 12) == IPV4_MAPPED_PREFIX then
        address = sub(address, 13)
    end
    if LOOPBACK_ADDRESSES[address] then
        return nil
    end
    return check_rate(address_buckets, ADDRESS_POLICY, sub(address, 1, 8), buyer, "too many requests from this network")
end

return rate_limit
