#!lua flags=no-writes
-- Compares the backlog and the queued units with the pending claims. It fails if the sale's hash lacks a field.
-- ARGV[1]  {max_claims}: with more pending claims, nothing is compared
-- reply    {differences}: one message for each mismatch, or absent
local wire = require("contract.wire")
local record = require("shared.record")
local sale_status = require("shared.sale_status")
local selection = require("shared.selection")
local buyers = require("redis.lib.buyers")
local inventory = require("redis.lib.inventory")
local queued_units = require("redis.lib.queued_units")
local sale = require("redis.lib.sale")

local max_claims, projection = cjson.decode(ARGV[1]).max_claims, sale.read_projection()
if not projection then
    return "{}"
end

assert(redis.call("HGET", KEYS[1], "public") and projection.backlog and projection.log_length,
    "the sale's hash lacks the field public, backlog or logged")
local stored_units = {}
for _, item in ipairs(inventory.list_items()) do
    stored_units[item.id] = queued_units.read_counter(item.id)
end
for key, quota in pairs(inventory.get_all_quotas()) do
    sale_status.compute_stock(quota, projection.now_ms) -- fails on a malformed quota or count
    stored_units[key] = quota.counts.queued
end

local epoch_prefix, CLAIM_PATTERN = projection.epoch .. ";", record.build_pattern("state", "item", "quantity")
local scanned_count, backlog, claimed_units, pending_key = 0, 0, {}, KEYS[1] .. wire.keys.pending
for index = 0, redis.call("LLEN", pending_key) - 1 do
    local claims = cjson.decode(redis.call("LINDEX", pending_key, index))
    scanned_count = scanned_count + #claims.ids
    if scanned_count > max_claims then
        return "{}"
    end
    local _, stored_records = buyers.load_records(claims.buyers)
    for i, id in ipairs(claims.ids) do
        local entry = record.find_entry(record.get_entries(stored_records[i], epoch_prefix), id)
        local state, text, quantity = string.match(entry or "", CLAIM_PATTERN)
        if state == "queued" then
            backlog = backlog + 1
            queued_units.add_claims(claimed_units, selection.parse(text, quantity), 1)
        end
    end
end

local differences = {}
if backlog ~= projection.backlog then
    differences[1] = string.format("Redis counts %d claims, but %d are pending", projection.backlog, backlog)
end

local function describe_key(key)
    local prefix, id = string.match(key, "^([@!]?)(.*)")
    return (prefix == "" and "item " or prefix == wire.presale_quota_prefix and "presale " or "quota ") .. id
end

for key, units in pairs(stored_units) do
    if units ~= (claimed_units[key] or 0) then
        differences[#differences + 1] = string.format("%s: Redis counts %d queued units, but its claims have %d",
            describe_key(key), units, claimed_units[key] or 0)
    end
end
return cjson.encode({ differences = differences[1] and differences })
