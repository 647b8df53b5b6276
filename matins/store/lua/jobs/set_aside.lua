-- Takes a job that cannot be read off the schedule, and leaves its record as it is.
-- id; revision; reason. Answers 1 to the first caller, so that it is reported once.
--@include when_full

if (read(K.job .. arg.id, 'revision').revision or '') ~= arg.revision then return answer(0) end
if redis.call('ZREM', K.due, arg.id) == 0 then return answer(0) end
redis.call('HSET', K.unreadable, arg.id, arg.reason)
return answer(1)
