-- Says that a process is alive for a while longer, or with no lifetime, that it has stopped.
-- role: its description; lifetime.

redis.call('ZADD', K.roles, now + arg.lifetime, arg.role)
redis.call('ZREMRANGEBYSCORE', K.roles, '-inf', now)
return answer()
