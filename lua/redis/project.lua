#!lua
-- Applies a batch of the ledger's changes if `after` equals the cursor, so a repeated batch is rejected.
-- ARGV[1]  {after, through, revision, buyers, hashes, entries, has_waitlist_entries, last_change,
--          is_assigning_ranks, counts, rules}
--          has_waitlist_entries: some entry is on a waitlist
--          counts: by quota key, as of `through`; only when the batch reaches the ledger's version
--          rules: {rules, public, item_ids, items, quota_keys, quotas, digest}; required if Redis has an older revision
-- reply    {outcome}: "applied", "cursor_mismatch" or "needs_rules"
local record = require("shared.record")
local selection = require("shared.selection")
local buyers = require("redis.lib.buyers")
local queued_units = require("redis.lib.queued_units")
local sale = require("redis.lib.sale")
local waitlist = require("redis.lib.waitlist")

local match, sub = string.match, string.sub

local batch = cjson.decode(ARGV[1])
local epoch, cursor, revision, log_length, backlog, format, ready, is_quarantined = unpack(redis.call(
    "HMGET", KEYS[1], "epoch", "cursor", "revision", "logged", "backlog", "format", "ready", "quarantined"))
local is_writable = format == sale.FORMAT and (ready or sale.FORMAT) == sale.FORMAT and not is_quarantined
if tonumber(cursor) ~= batch.after or not is_writable then
    return cjson.encode({ outcome = "cursor_mismatch" })
end
local has_outdated_rules = batch.revision > tonumber(revision)
if has_outdated_rules and not batch.rules then
    return cjson.encode({ outcome = "needs_rules" })
end

local ZERO_COUNTS = '{"taken":0,"paid":0,"waiting":0}'

local function replace_rules(rules)
    for list_field, prefix in pairs({ items = "item:", quotas = "quota:" }) do
        for _, id in ipairs(cjson.decode(redis.call("HGET", KEYS[1], list_field))) do
            redis.call("HDEL", KEYS[1], prefix .. id)
        end
    end
    for id, item in pairs(rules.items) do
        redis.call("HSET", KEYS[1], "item:" .. id, cjson.encode(item))
    end
    for key, steps in pairs(rules.quotas) do
        redis.call("HSET", KEYS[1], "quota:" .. key, cjson.encode(steps))
        redis.call("HSETNX", KEYS[1], "count:" .. key, ZERO_COUNTS)
    end
    redis.call("HSET", KEYS[1], "revision", batch.revision, "rules", cjson.encode(rules.rules),
        "public", cjson.encode(rules.public), "items", cjson.encode(rules.item_ids),
        "quotas", cjson.encode(rules.quota_keys), "digest", rules.digest)
    queued_units.recompute_sums(rules.items, rules.quota_keys, rules.rules.presales or {})
end

-- The rules come first, so that the claims below are subtracted from the sums that they are now part of.
if has_outdated_rules then
    replace_rules(batch.rules)
end

local CLAIM_PATTERN = record.build_pattern("state", "item", "quantity")
local WAITLIST_PATTERN = record.build_pattern("state", "line", "place")
local epoch_prefix, committed_count, dequeued_units, promotion_counts = epoch .. ";", 0, {}, {}
local changed_waitlists = {}

local function set_waitlist_bit(name, sequence, bit)
    redis.call("SETBIT", waitlist.get_key(name), sequence, bit)
    changed_waitlists[name] = true
end

--- Removes a replaced entry from the queued counters, count times, or from its waitlist.
local function release_entry(old_entry, new_entry, count)
    local state, text, quantity = match(old_entry, CLAIM_PATTERN)
    if state == "queued" then
        committed_count = committed_count + count
        queued_units.add_claims(dequeued_units, selection.parse(text, quantity), count)
    elseif state == "waiting" then
        local _, name, sequence = match(old_entry, WAITLIST_PATTERN)
        if name ~= "" then
            set_waitlist_bit(name, sequence, 0)
            local is_promoted = record.OPEN_STATES[record.get_state(new_entry)]
            promotion_counts[name] = (promotion_counts[name] or 0) + (is_promoted and 1 or 0)
        end
    end
end

-- Fast path: nearly every record is a single claim with one of a few selections, so each distinct suffix after the
-- id is parsed once and then only counted.
local ID_END, claim_counts_by_suffix = #epoch_prefix + record.ID_LENGTH, {}

--- Returns a truthy value, and counts the claim, if old_record is only the claim that new_record replaces.
local function count_single_claim(old_record, new_record)
    if not old_record or sub(old_record, 1, ID_END) ~= sub(new_record, 1, ID_END) then
        return false
    end
    local suffix = sub(old_record, ID_END + 1)
    local count = claim_counts_by_suffix[suffix]
        or (match(suffix, CLAIM_PATTERN) == "queued" and not string.find(suffix, ";", 1, true) and 0)
    claim_counts_by_suffix[suffix] = count and count + 1 or nil
    return count
end

local function merge_entry(entries, entry)
    local start_index, end_index = record.find_entry_range(entries, entry)
    if not start_index then
        return epoch_prefix .. entries .. ";" .. entry
    end
    release_entry(sub(entries, start_index, end_index), entry, 1)
    return epoch_prefix .. sub(entries, 1, start_index - 1) .. entry .. sub(entries, end_index + 1)
end

local record_keys, stored_records = buyers.load_records(batch.buyers)
local updated_records, keys_and_values, new_buyer_hashes = {}, {}, {}
for i, entry in ipairs(batch.entries) do
    local key, new_record = record_keys[i], epoch_prefix .. entry
    local old_record = updated_records[key] or stored_records[i]
    local is_single_claim = count_single_claim(old_record, new_record)
    if not is_single_claim then
        local entries = record.get_entries(old_record, epoch_prefix)
        if entries then
            new_record = merge_entry(entries, entry)
        else
            new_buyer_hashes[#new_buyer_hashes + 1] = batch.hashes[i]
        end
    end
    updated_records[key], keys_and_values[2 * i - 1], keys_and_values[2 * i] = new_record, key, new_record
    if batch.has_waitlist_entries then
        local _, name, sequence = match(entry, WAITLIST_PATTERN)
        if name ~= "" then
            set_waitlist_bit(name, sequence, 1)
        end
    end
end
for suffix, count in pairs(claim_counts_by_suffix) do
    release_entry(suffix, nil, count)
end
buyers.store_records(keys_and_values)
if batch.has_waitlist_entries then
    redis.call("HSET", KEYS[1], "lined", 1)
end

if batch.is_assigning_ranks then
    redis.call("HSET", KEYS[1], "dealing", 1)
elseif batch.is_assigning_ranks == false then
    redis.call("HDEL", KEYS[1], "dealing")
end

queued_units.update_counters(dequeued_units, -1)
if not batch.counts then
    -- These units must not be available before a batch with the ledger's counts is applied.
    for key, units in pairs(dequeued_units) do
        local encoded_counts = redis.call("HGET", KEYS[1], "count:" .. key)
        if encoded_counts then
            local counts = cjson.decode(encoded_counts)
            counts.taken, counts.spare = counts.taken + units, nil
            redis.call("HSET", KEYS[1], "count:" .. key, cjson.encode(counts))
        end
    end
end
for name, count in pairs(promotion_counts) do
    waitlist.record_promotions(name, count, sale.get_time_ms())
end
for name in pairs(changed_waitlists) do
    waitlist.update_index(name)
end

log_length = buyers.append_log(tonumber(log_length), new_buyer_hashes)
local fields = { "cursor", batch.through, "backlog", backlog - committed_count, "logged", log_length }
if batch.counts then
    fields[7], fields[8] = "ready", sale.FORMAT
    for key, counts in pairs(batch.counts) do
        fields[#fields + 1] = "count:" .. key
        fields[#fields + 1] = counts
    end
end
if batch.last_change then
    fields[#fields + 1] = "last_change"
    fields[#fields + 1] = batch.last_change
end
sale.store_fields(fields)
return cjson.encode({ outcome = "applied" })
