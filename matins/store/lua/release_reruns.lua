-- Puts the runs whose retry is due back in their job's line.
-- limit. Answers the milliseconds until the next is due, or -1 if none is waiting.
--@include runs

for _, id in ipairs(scored_until(K.reruns, now, arg.limit)) do
  redis.call('ZREM', K.reruns, id)
  local run = read(K.run .. id, 'state', 'job_id', 'in_line')
  if run.state == 'queued' then
    redis.call('HDEL', K.run .. id, 'retry_at')
    if not run.in_line or redis.call('RPUSH', K.line .. run.job_id, id) == 1 then dispatch_run(id) end
  end
end
local due = lowest_score(K.reruns)
return answer(due and math.max(due - now, 0) or -1)
