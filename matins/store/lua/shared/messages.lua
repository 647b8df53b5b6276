--@include tell

-- A message is tracked from the step that calls for it to the claim that answers it.

local function dispatch(queue, id, title)
  redis.call('ZADD', K.outbox, now, queue .. ' ' .. id)
  messages[#messages + 1] = {queue, id, title or ''}
end

local function forget_message(queue, id)
  redis.call('ZREM', K.outbox, queue .. ' ' .. id)
  redis.call('ZREM', K.published .. queue, id)
end

-- Queues keep their order, so whatever was confirmed before this stamp has left the queue as well.
local function note_consumed(queue, stamp)
  if stamp > (tonumber(redis.call('HGET', K.consumed, queue)) or 0) then
    redis.call('HSET', K.consumed, queue, stamp)
  end
end
