-- Puts a job that was set aside back on the schedule, where it left off.
-- id; revision.
--@include tenants

local job = read(K.job .. arg.id, 'revision', 'due')
if job.revision == arg.revision and redis.call('HDEL', K.unreadable, arg.id) == 1 and job.due then
  add_to(K.due, arg.id, job.due, arg.id)
end
return answer()
