-- Notes that a separate broker has taken these messages. One that was claimed in the meantime is not tracked.
-- messages: [{queue, id}]
--@no-replica-wait
--@include when_full
--@include queues

for _, message in ipairs(arg.messages) do
  if redis.call('ZREM', K.outbox, message.queue .. ' ' .. message.id) == 1 then note_published(message.queue, message.id) end
end
return answer()
