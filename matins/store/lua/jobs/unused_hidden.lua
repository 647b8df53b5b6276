-- Looks at some of the hidden jobs that have not been looked at for an hour.
-- Answers {those that have no run left, whether there may be more}.
--@no-replica-wait
--@include when_full

local ids, unused = scored_until(K.hidden_jobs, now - 3600 * 1000, 100), {}
for _, id in ipairs(ids) do
  redis.call('ZADD', K.hidden_jobs, now, id)
  if not exists(K.job_history .. id) then unused[#unused + 1] = id end
end
return answer({unused, #ids == 100 and 1 or 0})
