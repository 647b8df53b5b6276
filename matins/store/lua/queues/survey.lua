-- Reads what is known of each queue that has unclaimed messages.
-- Answers {now, when the oldest unconfirmed message was made or '', [{queue, count, oldest, consumed}]}.
--@no-replica-wait

local queues, marks = {}, redis.call('HGETALL', K.consumed)
for index = 1, #marks, 2 do
  local published = K.published .. marks[index]
  local count = redis.call('ZCARD', published)
  if count > 0 then queues[#queues + 1] = {marks[index], count, lowest_score(published), marks[index + 1]} end
end
return answer({now, lowest_score(K.outbox) or '', queues})
