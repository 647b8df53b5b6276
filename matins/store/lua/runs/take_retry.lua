-- Takes a run that waits for a retry, so that the caller can end it as the failure that it already is.
-- id; token; lease. Answers 1, or 0 if it no longer waits.

local key = K.run .. arg.id
if read(key, 'token').token == arg.token then return answer(1) end
if redis.call('ZREM', K.retries, arg.id) == 0 then return answer(0) end
write(key, {state = 'running', token = arg.token, seized = 1})
redis.call('HDEL', key, 'retry_at')
redis.call('ZADD', K.leases, now + arg.lease, arg.id)
return answer(1)
