-- Answers how many jobs there are, and are scheduled; running runs; open, dead and inbox entries; failing jobs;
-- waiting runs; open questions; and runs that wait for their group.
--@no-replica-wait

local counts, waiting = {}, 0
for index, key in ipairs({K.jobs, K.due, K.leases, K.open, K.dead, K.inbox, K.failing, K.waiting, K.open_questions}) do counts[index] = redis.call('ZCARD', key) end
for _, group in ipairs(redis.call('HKEYS', K.crowded)) do waiting = waiting + redis.call('ZCARD', K.group_waiting .. group) end
counts[#counts + 1] = waiting
return answer(counts)
