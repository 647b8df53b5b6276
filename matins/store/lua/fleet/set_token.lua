-- Stores a token's record under the digest of its secret, or with no record, revokes it.
-- digest; record?.
--@include when_full

--@include format
if not has_format() then return 'empty' end
if arg.record then redis.call('HSET', K.tokens, arg.digest, arg.record) else redis.call('HDEL', K.tokens, arg.digest) end
return answer()
