-- Checks a request's buyer and client address against the block list, the allow list and a sale's invite list.
local bit = require("bit")
local ffi = require("ffi")
local list_map = require("edge.auth.list_map")

local band, bswap = bit.band, bit.bswap
local has_entry, refresh_mapping, var = list_map.has_entry, list_map.refresh_mapping, ngx.var

local access_lists = {}

-- The lists load shortly after an intake starts, so a request polls for them before it fails.
local MAX_LOAD_POLLS, LOAD_POLL_INTERVAL_SECONDS = 8, 0.05
-- The third word of an IPv4-mapped IPv6 address, as a dual-stack socket reports it.
local IPV4_MAPPED_WORD = bswap(0xffff)

local BLOCK_LIST = {
    summary = list_map.blocked_summary,
    buyers = list_map.create_handle("block/buyer"), ranges = list_map.create_handle("block/ip"),
}
local ALLOW_LIST = {
    summary = list_map.allowed_summary,
    buyers = list_map.create_handle("allow/buyer"), ranges = list_map.create_handle("allow/ip"),
}

-- A range's key is its network address followed by its prefix length. The words are little-endian.
local range_key = ffi.new("int32_t[5]")
local WORD_POINTER = ffi.typeof("const int32_t *")

-- By prefix length, the masks for the four words of an address.
local MASKS = ffi.new("int32_t[129][4]")
for length = 1, 128 do
    for word = 0, math.ceil(length / 32) - 1 do
        MASKS[length][word] = bswap(bit.lshift(-1, math.max(0, 32 * (word + 1) - length)))
    end
end

local function contains_ipv4(list, word)
    local prefixes = list.summary.ipv4
    for i = 0, prefixes.count - 1 do
        local length = prefixes.lengths[i]
        range_key[0], range_key[1] = band(word, MASKS[length][0]), length
        if has_entry(list.ranges, range_key, 5) then
            return true
        end
    end
    return false
end

local function contains_ipv6(list, word0, word1, word2, word3)
    local prefixes = list.summary.ipv6
    for i = 0, prefixes.count - 1 do
        local length = prefixes.lengths[i]
        local mask = MASKS[length]
        range_key[0], range_key[1] = band(word0, mask[0]), band(word1, mask[1])
        range_key[2], range_key[3] = band(word2, mask[2]), band(word3, mask[3])
        range_key[4] = length
        if has_entry(list.ranges, range_key, 17) then
            return true
        end
    end
    return false
end

local function contains_client(list, buyer)
    local summary = list.summary
    if summary.buyers ~= 0 and has_entry(list.buyers, buyer, #buyer) then
        return true
    elseif summary.ipv4.count == 0 and summary.ipv6.count == 0 then
        return false
    end
    local address = var.binary_remote_addr
    local words = ffi.cast(WORD_POINTER, address)
    if #address == 4 then
        return contains_ipv4(list, words[0])
    elseif #address ~= 16 then
        return false
    elseif words[2] == IPV4_MAPPED_WORD and words[0] == 0 and words[1] == 0 then
        return contains_ipv4(list, words[3])
    end
    return contains_ipv6(list, words[0], words[1], words[2], words[3])
end

---@type fun(): boolean
access_lists.is_loaded = refresh_mapping

--- Returns false if the lists are still not loaded after MAX_LOAD_POLLS.
---@return boolean
function access_lists.wait_until_loaded()
    for _ = 1, MAX_LOAD_POLLS do
        ngx.sleep(LOAD_POLL_INTERVAL_SECONDS)
        if refresh_mapping() then
            return true
        end
    end
    return false
end

--- Returns an error code if the buyer or the client address is excluded from the sale.
---@param sale table
---@param buyer string
---@return string|nil
function access_lists.check_access(sale, buyer)
    if not refresh_mapping() and not access_lists.wait_until_loaded() then
        return "unavailable"
    elseif contains_client(BLOCK_LIST, buyer) then
        return "blocked"
    elseif sale.invite_only then
        sale.invite_list = sale.invite_list or list_map.create_handle("invite/" .. sale.id)
        return not has_entry(sale.invite_list, buyer, #buyer) and "not_invited" or nil
    end
end

--- Returns true if the buyer is on the presale's invitation list. It never yields.
---@param sale table
---@param presale table an element of sale.presales
---@param buyer string
---@return boolean
function access_lists.is_invited_to_presale(sale, presale, buyer)
    presale.invite_list = presale.invite_list or list_map.create_handle("invite/" .. sale.id .. "/" .. presale.id)
    return refresh_mapping() and has_entry(presale.invite_list, buyer, #buyer)
end

--- Returns true if the buyer or the client address is on the allow list. It never yields.
---@param buyer string
---@return boolean
function access_lists.is_allowed(buyer)
    return refresh_mapping() and contains_client(ALLOW_LIST, buyer)
end

return access_lists
