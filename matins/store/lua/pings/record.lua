-- Records what a ping, or the lack of one, means for its job, unless the job has changed since it was read.
-- job_id; job_name?; revision, due? and pings: as they were read; new_pings; next?: its next occurrence; over: it has none;
-- gap?; alert?: tell of that; run?: {id, at, trigger, rid?, error?, lease}, which begins under `token`, with no worker.
-- Answers 1, or 0 if the caller must read again.
--@include unless_full
--@include jobs
--@include lapses
--@include runs

local run = arg.run
local job = read(K.job .. arg.job_id, 'revision', 'due', 'pings', 'completed', 'state')
if job.revision ~= arg.revision or tonumber(job.due) ~= arg.due or (job.pings or '') ~= arg.pings then
  return answer(job.pings == arg.new_pings and run and exists(K.run .. run.id) and 1 or 0)
end

if arg.gap then record_gap(arg.job_id, arg.job_name, arg.gap) end
if arg.gap and not run then write(K.job .. arg.job_id, {last_status = 'missed', last_error = arg.gap.reason}) end
if arg.alert then note_missed(arg.job_id, arg.gap.id) end
if run and not exists(K.run .. run.id) then
  create_run(run.id, {
    job_id = arg.job_id, job_name = arg.job_name, state = 'running', trigger = run.trigger, scheduled_for = run.at,
    started_at = now, token = arg.token, pinged = 1, rid = run.rid, error = run.error,
  })
  redis.call('SADD', K.parallel .. arg.job_id, run.id)
  redis.call('ZADD', K.leases, now + run.lease, run.id)
end
local completed = (tonumber(job.completed) or 0) + (run and run.trigger == 'schedule' and 1 or 0)
set_due(arg.job_id, arg.next, {pings = arg.new_pings, completed = completed, state = arg.over and 'completed' or nil})
if arg.over then note_state(arg.job_id, 'completed') end
redis.call('PUBLISH', K.wake, '')
return answer(1)
