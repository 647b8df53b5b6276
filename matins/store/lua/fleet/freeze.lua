#!lua flags=allow-oom
-- Freezes the store for a backup or restore, even a full one. It runs without the prelude, in any format.
-- KEYS: the freeze. ARGV: a token, and how long.
return redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])
