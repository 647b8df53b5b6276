-- Sends out again the messages from before a given time: one queue's, or else the unconfirmed ones.
-- queue?; before; limit. Answers how many.
--@include messages

local tracked = arg.queue and K.published .. arg.queue or K.outbox
local members = scored_until(tracked, arg.before - 1, arg.limit)
for _, member in ipairs(members) do
  local queue, id = arg.queue, member
  if not queue then queue, id = string.match(member, '(%S+) (%S+)') end
  local run = read(K.run .. id, 'job_id', 'job_name', 'attempt')
  redis.call('ZREM', tracked, member)
  dispatch(queue, id, run.job_name or run.job_id, run.attempt ~= nil)
end
return answer(#members)
