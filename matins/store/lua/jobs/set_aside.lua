-- Takes a job that cannot be read off the schedule, and leaves its record as it is.
-- id; revision; reason. Answers 1 to the first caller, so that it is logged once.
--@include when_full
--@include lapses
--@include tenants

if (read(K.job .. arg.id, 'revision').revision or '') ~= arg.revision then return answer(0) end
local scheduled = remove_from(K.due, arg.id, arg.id)
if not (scheduled or redis.call('ZSCORE', K.jobs, arg.id)) then return answer(0) end
if redis.call('HSET', K.unreadable, arg.id, arg.reason) == 0 then return answer(0) end
look_at('unreadable', arg.id, now)
return answer(1)
