-- Queues the lanes whose turn has come, the runs whose retry is due, and a run of each group that has room.
-- limit. Answers the milliseconds until the next turn or retry, or -1 if none is waiting.
--@include lanes
--@include runs

for _, lane in ipairs(scored_until(K.turns, now, arg.limit)) do
  redis.call('ZREM', K.turns, lane)
  arrange_lane(lane)
end

for _, id in ipairs(scored_until(K.reruns, now, arg.limit)) do
  redis.call('ZREM', K.reruns, id)
  local run = read(K.run .. id, 'state', 'job_id', 'in_line')
  if run.state == 'queued' then
    redis.call('HDEL', K.run .. id, 'retry_at')
    if not run.in_line or redis.call('RPUSH', K.line .. run.job_id, id) == 1 then dispatch_run(id) end
  end
end

-- The run that was woken for a free slot may be of a pool that has no free worker.
local sizes = redis.call('HGETALL', K.crowded)
for index = 1, #sizes, 2 do
  if redis.call('SCARD', K.group .. sizes[index]) < tonumber(sizes[index + 1]) then wake_group(sizes[index]) end
end

local soonest = math.min(lowest_score(K.turns) or math.huge, lowest_score(K.reruns) or math.huge)
return answer(soonest < math.huge and math.max(soonest - now, 0) or -1)
