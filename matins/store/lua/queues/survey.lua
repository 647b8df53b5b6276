-- Reads what is known of each queue that has unclaimed messages. Runs that wait for their turn count among those.
-- tenant?: only its runs count, and nothing is said of their age.
-- Answers {now, when the oldest unconfirmed message was made or '', [{queue, count, oldest, consumed}]}.
--@no-replica-wait
--@include dispatch

local queues, marks = {}, redis.call('HGETALL', K.consumed)
for index = 1, #marks, 2 do
  local queue, count, oldest = marks[index], 0, now
  if arg.tenant then
    count = redis.call('ZCARD', waiting_in('pool ' .. queue, arg.tenant))
    for _, id in ipairs(redis.call('HKEYS', K.offers .. queue)) do
      if read(K.run .. id, 'tenant').tenant == arg.tenant then count = count + 1 end
    end
  else
    count = redis.call('ZCARD', K.published .. queue) + redis.call('ZCARD', K.ready .. queue)
    oldest = math.min(lowest_score(K.published .. queue) or math.huge, lowest_score(K.ready .. queue) or math.huge)
  end
  if count > 0 then queues[#queues + 1] = {queue, count, oldest, marks[index + 1]} end
end
return answer({now, lowest_score(K.outbox) or '', queues})
