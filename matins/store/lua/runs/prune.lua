-- Drops old runs that nothing waits on, and old closed incidents.
-- skip: how many of the oldest runs earlier calls have left in place.
-- Answers the next call's `skip`, or -1 when there is no more to do.
--@no-replica-wait
--@include incidents
--@include retention

if not limit('keep_for') then return answer(-1) end
local skip, cutoff = arg.skip, now - limit('keep_for')
for dropped = 1, RUNS_AT_ONCE do
  local name = redis.call('ZRANGE', K.closed, 0, 0)[1]
  if not name or (tonumber(read(K.closed_incident .. name, 'at').at) or 0) > cutoff then break end
  drop_closed(name)
  if dropped == RUNS_AT_ONCE then return answer(skip) end
end

local ids = redis.call('ZRANGE', K.history, skip, skip + RUNS_AT_ONCE - 1)
for _, id in ipairs(ids) do
  local run = read(K.run .. id, 'job_id', 'created_at', 'finished_at', 'kept')
  local created_at = tonumber(run.created_at) or 0
  -- One that is dated ahead was made under a wrong clock, and says nothing of those after it.
  if created_at > cutoff and created_at <= now then return answer(-1) end
  if run.kept and run.job_id and (tonumber(run.finished_at) or 0) <= cutoff then
    stop_keeping(id, run.job_id, 1)
    forget_output_if_over(run.job_id)
  else
    skip = skip + 1
  end
end
return answer(#ids == RUNS_AT_ONCE and skip or -1)
