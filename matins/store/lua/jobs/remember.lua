-- Sets or forgets one thing that a job remembers, unless the job is gone.
-- job_id; name; value.
--@include when_full

if arg.value == '' then
  redis.call('HDEL', K.memory .. arg.job_id, arg.name)
elseif read(K.job .. arg.job_id, 'revision').revision then
  redis.call('HSET', K.memory .. arg.job_id, arg.name, arg.value)
end
return answer()
