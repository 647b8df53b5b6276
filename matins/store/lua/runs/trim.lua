-- Drops the runs that each job has beyond `keep_runs` and `keep_failures`.
-- skip: how many of the oldest jobs earlier calls have seen to. Answers the next call's `skip`, or -1 when there is no more to do.
--@no-replica-wait
--@include retention

local JOBS_AT_ONCE = 500
local ids, room = redis.call('ZRANGE', K.jobs, arg.skip, arg.skip + JOBS_AT_ONCE - 1), RUNS_AT_ONCE
for index, job_id in ipairs(ids) do
  room = room - drop_excess(job_id, redis.call('LLEN', K.kept .. job_id), room)
  room = room - drop_excess_failures(job_id, redis.call('LLEN', K.kept_failures .. job_id), room)
  if room == 0 then return answer(arg.skip + index - 1) end
end
return answer(#ids == JOBS_AT_ONCE and arg.skip + JOBS_AT_ONCE or -1)
