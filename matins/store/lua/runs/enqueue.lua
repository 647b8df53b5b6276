-- Records a one-off call, as a run of a hidden job. That job is in no list, and is made along with its first run.
-- id; job_id; job_name; job?: as jobs/add takes it; args?: as JSON; at? or delay?; traceparent?; keyed: the id comes from a key.
-- Answers {when it is due, whether it waits}; 'known' if the run exists; or 'no job' if `job` is needed.
--@include unless_full
--@include admission
--@audited
--@include format
--@include new_jobs

if exists(K.run .. arg.id) then return answer('known') end
local job = job_to_admit(arg.job_id)
if not job.revision then
  if not arg.job then return answer('no job') end
  if not has_format() then return 'empty' end
  redis.call('HDEL', K.definitions, arg.job_id)  -- of a removal that broke off
  store_job(arg.job)
  redis.call('ZADD', K.hidden_jobs, now, arg.job_id)
  job = job_to_admit(arg.job_id)
end

local at = arg.at or now + (arg.delay or 0)
local fields = {
  job_id = arg.job_id, job_name = arg.job_name, trigger = 'enqueue', scheduled_for = at, args = arg.args,
  keyed = arg.keyed and 1 or nil, traceparent = arg.traceparent,
}
audit('enqueue', {job_id = arg.job_id, job_name = arg.job_name, subject = arg.id})
if at <= now then
  admit(arg.id, fields, job)
  return answer({at, 0})
end
fields.state, fields.waiting_for, fields.wake_at = 'waiting', 'time', at
create_run(arg.id, fields)
redis.call('SADD', K.parallel .. arg.job_id, arg.id)
if at < (lowest_score(K.waiting) or math.huge) then redis.call('PUBLISH', K.wake, '') end
add_to(K.waiting, arg.job_id, at, arg.id)
return answer({at, 1})
