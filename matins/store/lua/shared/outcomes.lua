--@include jobs
--@include incidents
-- What the end of an attempt means for its job. The arguments are those of runs/finish.

local function note_outcome(id, run, job, ending)
  local key, fields = K.job .. run.job_id, ending.fields
  local failures = (tonumber(job.failures) or 0) + (ending.failed and not ending.retry and 1 or 0)
  redis.call('HDEL', key, 'last_error')
  write(key, {
    last_run = id, last_run_at = run.started_at, last_status = fields.state, last_error = fields.error,
    failures = fields.state == 'ok' and 0 or failures, last_delivery_error = ending.delivery_error,
    hold = ending.hold_until, recovery = ending.hold_until and ending.retry and id,
  })
  if ending.pause and job.state == 'scheduled' then
    write(key, {state = 'paused', revision = ending.token})
    set_due(run.job_id, nil)
    emit('job', run.job_id, run.job_id, 'paused')
  end
end

local function note_success(job_id, ending, output, seen)
  if not ending.gated then lift_hold(job_id) end
  if not ending.fields.silent then redis.call('HSET', K.memory .. job_id, 'answer', output) end
  if seen ~= '' then redis.call('HSET', K.memory .. job_id, 'seen', seen) end
end
