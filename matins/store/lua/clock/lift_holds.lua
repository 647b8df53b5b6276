-- After the clock has gone back, lifts holds whose end was set by the old one.
-- job_ids.
--@no-replica-wait
--@include when_full
--@include jobs
--@include retries
for _, id in ipairs(arg.job_ids) do lift_hold(id) end
return answer()
