-- Puts a job that was set aside back on the schedule, where it left off.
-- id; revision.

local job = read(K.job .. arg.id, 'revision', 'due')
if job.revision == arg.revision and redis.call('HDEL', K.unreadable, arg.id) == 1 and job.due then
  redis.call('ZADD', K.due, job.due, arg.id)
end
return answer()
