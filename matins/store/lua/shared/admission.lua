--@include backlogs
--@include cancelling
--@include lapses
-- The one rule that says whether a run may start. The beat, leaders, events, the client and retries all ask here.
-- A run is skipped; or waits in the store; or is sent to the workers.

-- What `admit` needs to know of a job, and any further fields.
local function job_to_admit(job_id, ...)
  return read(
    K.job .. job_id, 'revision', 'overlap', 'hold', 'backlog', 'queue', 'previous', 'previous_after', 'skips', 'max_skips',
    'group', 'priority', ...
  )
end

-- Why the run is skipped, or nil. It ends the run that this one replaces.
local function overlap_refusal(job_id, job, trigger, previous_id)
  local previous = previous_id and read(K.run .. previous_id, 'state', 'queue', 'retry_at', 'in_turn', 'seized', 'waiting_for')
  if not (previous and unfinished(previous.state)) or previous.in_turn or previous.seized then return end_skips(job_id, job) end
  if trigger == 'after' and previous.retry_at then return nil end  -- that retry yields
  local is_on_its_way = previous.queue or previous.waiting_for == 'turn'
  if job.overlap == 'replace' then
    note_skip(job_id, job, previous_id)
    cancel_run(previous_id, trigger == 'after' and 'A later run replaced it.' or 'A later occurrence replaced it.')
  elseif job.overlap ~= 'allow' and not (job.overlap == 'queue' and is_on_its_way) then
    local begun = is_on_its_way and previous_id or redis.call('SRANDMEMBER', K.parallel .. job_id) or redis.call('LINDEX', K.line .. job_id, 0)
    note_skip(job_id, job, begun or previous_id)
    return 'Run ' .. previous_id .. ' had not finished.'
  end
end

-- A follower's retry yields to newer input. A backfill's older days are not that.
local function note_input(id, fields, job)
  local previous = job.previous_after and read(K.run .. job.previous_after, 'scheduled_for', 'retry_at', 'in_turn') or {}
  if fields.in_turn and tonumber(fields.scheduled_for) < (tonumber(previous.scheduled_for) or 0) then return end
  if previous.retry_at and not previous.in_turn then wait_for_retry(job.previous_after, fields.job_id, now) end
  redis.call('HSET', K.job .. fields.job_id, 'previous_after', id)
end

-- Records a new run. fields: job_id, trigger and the rest of its record; `in_turn` if it inherits that.
-- job: from job_to_admit. input?: {name, value}. Answers whether it is queued, as opposed to skipped.
local function admit(id, fields, job, input)
  local job_id, rule = fields.job_id, fields.in_turn and AFTER_IN_TURN or TRIGGERS[fields.trigger]
  fields.in_turn, fields.waits_out_holds = rule.in_turn and 1, rule.waits_out_holds and 1

  local may_skip = not (rule.requested or rule.waits_out_holds)
  if fields.error then  -- its caller has found a reason to skip it
  elseif may_skip and is_held(job) then
    fields.error = 'The job was held until a quota or budget came back.'
  elseif may_skip and has_full_backlog(job_id, job) then
    fields.error = 'The job was held, because too many of its results were undelivered.'
  elseif rule.previous then
    fields.error = overlap_refusal(job_id, job, fields.trigger, job[rule.previous])
  end
  if fields.error then
    fields.state = 'skipped'
    create_run(id, fields)
    return false
  end

  local held = rule.waits_out_holds and (is_held(job) or redis.call('ZCARD', K.held .. job_id) > 0)
  fields.state, fields.input = 'queued', input and share(input.name, input.value)
  local goes = not held and join_runs(id, fields, job.overlap)
  fields.queue = goes and is_plain({tenant = tenant_of(job_id)}, job) and (job.queue or 'runs') or nil
  create_run(id, fields)
  if fields.trigger == 'after' then
    note_input(id, fields, job)
  elseif rule.previous then
    job[rule.previous] = id
    redis.call('HSET', K.job .. job_id, rule.previous, id)
  end
  if held then wait_for_hold(id, job_id) end
  if fields.queue then dispatch_as(fields.queue, id, fields) elseif goes then dispatch_run(id) end
  return true
end

-- A failed run's wait is over. False if it must not be tried again.
local function readmit(id)
  local run = read(K.run .. id, 'job_id', 'trigger', 'in_turn', 'cancel')
  local job = read(K.job .. run.job_id, 'overlap', 'state')
  local paused = job.state == 'paused' and not trigger_of(run).requested
  if run.cancel or paused or has_newer_input(id, run) then return false end
  stop_waiting_for_retry(id, run.job_id)
  if run.in_turn and redis.call('LPOS', K.line .. run.job_id, id) then  -- it kept its place
    advance_line(run.job_id)
  elseif join_runs(id, run, job.overlap) then
    dispatch_run(id)
  end
  return true
end

-- The job has just been held. What stands in its line and must wait for the hold goes there now, so that it keeps its order.
local function hold_line(job_id)
  for _, id in ipairs(redis.call('LRANGE', K.line .. job_id, 0, 999)) do
    if read(K.run .. id, 'waits_out_holds').waits_out_holds and waits_only_for_line(id) then
      redis.call('LREM', K.line .. job_id, 1, id)
      wait_for_hold(id, job_id)
    end
  end
end

-- A job's hold may be over. Lets up to `most` of the runs that waited for it go on, oldest first, and answers how many.
-- If the job is paused, they wait until it is resumed.
local function release_held(job_id, most)
  local job = read(K.job .. job_id, 'hold', 'overlap', 'state')
  if is_held(job) then
    redis.call('ZADD', K.holds, job.hold, job_id)
    return 0
  end
  lift_hold(job_id)
  local ids = job.state ~= 'paused' and redis.call('ZRANGE', K.held .. job_id, 0, most - 1) or {}
  for _, id in ipairs(ids) do
    redis.call('ZREM', K.held .. job_id, id)
    local run = read(K.run .. id, 'state', 'job_id', 'trigger', 'in_turn', 'error')
    if run.error == WAITS_FOR_HOLD then redis.call('HDEL', K.run .. id, 'error') end
    if run.state == 'queued' and join_runs(id, run, job.overlap) then dispatch_run(id) end
  end
  if #ids < most then redis.call('ZREM', K.holds, job_id) end
  return #ids
end

-- Asked as a run is claimed: since it was sent out, its job may have been held, or may have ceased to allow overlap.
-- It then goes back to wait in the store. run: its job_id, trigger, trial, woken and waits_out_holds. job: its hold and overlap.
local function still_admitted(id, run, job)
  local held = run.waits_out_holds and is_held(job)
  if trigger_of(run).aside or run.trial and run.woken or not (held or line_is_blocked(run.job_id, job.overlap)) then return true end
  redis.call('HDEL', K.run .. id, 'queue')
  if held then
    leave_runs(id, run.job_id)
    wait_for_hold(id, run.job_id)
  else
    move_to_line(id, run.job_id)
  end
  return false
end

local function unfinished_runs(job_id)
  return redis.call('LLEN', K.line .. job_id) + redis.call('SCARD', K.parallel .. job_id)
    + redis.call('ZCARD', K.held .. job_id) + redis.call('SCARD', K.job_retries .. job_id)
end
