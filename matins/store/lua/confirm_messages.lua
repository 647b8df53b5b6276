-- Notes that the broker has taken these messages. One that was claimed in the meantime is not tracked.
-- messages: [{queue, id}]

for _, message in ipairs(arg.messages) do
  if redis.call('ZREM', K.outbox, message.queue .. ' ' .. message.id) == 1 then
    redis.call('ZADD', K.published .. message.queue, now, message.id)
    redis.call('HSETNX', K.consumed, message.queue, 0)
  end
end
return answer()
