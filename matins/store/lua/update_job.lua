-- Edits, pauses or resumes a job, unless it was changed or fired since the caller read it.
-- job: as in add_jobs; expected_revision; expected_due; job_name?; gap?: overdue occurrences that it drops.
-- lift_hold. Answers 1; 0 if the caller must read again; or -1 if the job would follow itself.
--@include jobs
--@include runs

local job = arg.job
local old = read(K.job .. job.id, 'revision', 'due', 'name', 'queue')
if old.revision == job.revision then return answer(1) end
if old.revision ~= arg.expected_revision or tonumber(old.due) ~= arg.expected_due then return answer(0) end
local ancestor = job.follows and job.follows.id
for _ = 1, 1000 do
  if ancestor == job.id then return answer(-1) end
  ancestor = ancestor and read(K.job .. ancestor, 'follows').follows
  if not ancestor then break end
end

redis.call('HSET', K.definitions, job.id, job.definition)
redis.call('HDEL', K.job .. job.id, 'group', 'source')
write(K.job .. job.id, {revision = job.revision, state = job.state, queue = job.queue, group = job.group, source = job.source})
redis.call('HDEL', K.unreadable, job.id)
set_name(job.id, old.name, job.name)
set_due(job.id, job.due)
set_follows(job.id, job.follows)
if arg.lift_hold then lift_hold(job.id) end
if arg.gap then record_gap(job.id, arg.job_name, arg.gap) end

-- Mending a mistyped pool must free the runs that wait on it.
if old.queue ~= job.queue then
  local candidates = redis.call('ZREVRANGE', K.job_history .. job.id, 0, 499)
  candidates[#candidates + 1] = redis.call('LINDEX', K.line .. job.id, 0) or nil
  for index = #candidates, 1, -1 do
    local run = read(K.run .. candidates[index], 'state', 'queue')
    if run.state == 'queued' and run.queue and run.queue ~= job.queue then dispatch_run(candidates[index]) end
  end
end
redis.call('PUBLISH', K.wake, '')
emit('job', job.id, job.id, job.state)
return answer(1)
