#!lua flags=allow-oom
-- Quarantines the projection of a sale whose ledger was restored: no script serves, advances or resets it until the
-- orders that exist only in Redis are stored. It has no effect if the epoch has changed.
-- ARGV[1]  {epoch}
-- reply    {}
if redis.call("HGET", KEYS[1], "epoch") == cjson.decode(ARGV[1]).epoch then
    redis.call("HSET", KEYS[1], "quarantined", 1)
    redis.call("HDEL", KEYS[1], "ready")
end
return "{}"
