-- Stores a token's record under the digest of its secret, or with no record, revokes it.
-- digest; record?.

if not format then redis.call('SET', K.format, FORMAT) end
if arg.record then redis.call('HSET', K.tokens, arg.digest, arg.record) else redis.call('HDEL', K.tokens, arg.digest) end
return answer()
