--@include audit
--@include holds
--@include jobs
--@include incidents
--@include lapses
-- What the end of an attempt means for its job. `effects` are the arguments of runs/finish.

local PAUSED = '{"paused":{"from":false,"to":true}}'

local function note_outcome(id, run, job, effects)
  local key, fields = K.job .. run.job_id, effects.fields
  local failures = (tonumber(job.failures) or 0) + (effects.failed and not effects.retry and 1 or 0)
  redis.call('HDEL', key, 'last_error')
  if fields.state == 'ok' and job.failures_before_resume then redis.call('HDEL', key, 'failures_before_resume') end
  write(key, {
    last_run = id, last_run_at = run.started_at, last_status = fields.state, last_error = fields.error,
    failures = fields.state == 'ok' and 0 or failures, last_delivery_error = effects.delivery_error,
  })
  if effects.hold_until then hold_job(run.job_id, effects.hold_until, not run.waits_out_holds and effects.retry and id or nil) end
  if effects.pause and job.state == 'scheduled' then
    write(key, {state = 'paused', revision = effects.token})
    set_due(run.job_id, nil)
    note_state(run.job_id, 'paused')
    audit('pause', {job_id = run.job_id, subject = id, changes = PAUSED}, {name = 'matins', via = 'pause_after'})
  end
end

local function note_success(job_id, job, effects, output, seen)
  if job.dead_alerts then redis.call('HDEL', K.job .. job_id, 'dead_alerts') end
  if job.stale_after then expect_success(job_id, job.stale_after, now) end
  if not effects.gated then lift_hold(job_id) end
  if not effects.fields.silent then redis.call('HSET', K.memory .. job_id, 'answer', output, 'answered_at', now) end
  if effects.digest then redis.call('HSET', K.memory .. job_id, 'digest', effects.digest) end
  if seen ~= '' then redis.call('HSET', K.memory .. job_id, 'seen', seen) end
end
