-- Says that a process is alive for a while longer, or with no lifetime, that it has stopped.
-- name; role: its description; lifetime.
--@no-replica-wait
--@include when_full
--@include clock

note_time()
redis.call('ZADD', K.roles, now + arg.lifetime, arg.name)
redis.call('HSET', K.role_details, arg.name, arg.role)
for _, name in ipairs(scored_until(K.roles, now, 100)) do
  redis.call('ZREM', K.roles, name)
  redis.call('HDEL', K.role_details, name)
end
return answer()
