-- Sends out again the messages from before a given time: one queue's, or else the unconfirmed ones.
-- queue?; before; limit. Answers how many.
--@no-replica-wait
--@include when_full
--@include queues

local tracked = arg.queue and K.published .. arg.queue or K.outbox
local members = scored_until(tracked, arg.before - 1, arg.limit)
for _, member in ipairs(members) do
  local queue, id = arg.queue, member
  if not queue then queue, id = string.match(member, '(%S+) (%S+)') end
  redis.call('ZREM', tracked, member)
  dispatch_as(queue, id, read(K.run .. id, 'job_id', 'job_name', 'turn', 'attempt', 'woken'))
end
return answer(#members)
