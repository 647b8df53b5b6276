--@include cancelling
-- The one rule that says whether a run may start. The beat, leaders, events, the client and retries all ask here.
-- A run is skipped; or waits in the store; or is sent to the workers.

-- held: a hold skips it.
-- previous: the job's field that names its last run of this kind. Only that run can be in its way under --overlap;
--   behind any other it waits.
-- in_turn: it waits for the runs before it, even if the job allows overlap.
local TRIGGERS = {
  schedule = {held = true, previous = 'previous'},
  after = {held = true, previous = 'previous_after'},
  catch_up = {held = true, in_turn = true},
  event = {held = true},
  backfill = {in_turn = true},
  manual = {},
}

-- What `admit` needs to know of a job, and any further fields.
local function job_to_admit(job_id, ...)
  return read(K.job .. job_id, 'revision', 'overlap', 'hold', 'queue', 'previous', 'previous_after', ...)
end

-- Why the run is skipped, or nil. It ends the run that this one replaces.
local function overlap_refusal(job, trigger, previous_id)
  local previous = previous_id and read(K.run .. previous_id, 'state', 'queue', 'retry_at')
  if not (previous and unfinished(previous.state)) then return nil end
  if trigger == 'after' and previous.retry_at then  -- it yields to this newer input: see readmit
    redis.call('ZADD', K.retries, 'XX', now, previous_id)
    redis.call('PUBLISH', K.wake, '')
  elseif job.overlap == 'replace' then
    cancel_run(previous_id, trigger == 'after' and 'A later run replaced it.' or 'A later occurrence replaced it.')
  elseif job.overlap ~= 'allow' and not (job.overlap == 'queue' and previous.queue) then
    return 'Run ' .. previous_id .. ' had not finished.'
  end
end

-- Records a new run. fields: job_id, trigger and the rest of its record; `in_turn` if it inherits that.
-- job: from job_to_admit. input?: {name, value}. Answers whether it is queued, as opposed to skipped.
local function admit(id, fields, job, input)
  local rule = TRIGGERS[fields.trigger]
  fields.in_turn = (fields.in_turn or rule.in_turn) and 1 or nil
  local previous = not fields.in_turn and rule.previous

  if rule.held and now < (tonumber(job.hold) or 0) then
    fields.error = 'The job was held until a quota or budget came back.'
  elseif previous then
    fields.error = overlap_refusal(job, fields.trigger, job[previous])
  end
  if fields.error then
    fields.state = 'skipped'
    create_run(id, fields)
    return false
  end

  fields.state, fields.input = 'queued', input and share(input.name, input.value)
  fields.queue = join_runs(id, fields.job_id, job.overlap, fields.in_turn) and (job.queue or 'runs') or nil
  create_run(id, fields)
  if previous then
    job[previous] = id
    redis.call('HSET', K.job .. fields.job_id, previous, id)
  end
  if fields.queue then dispatch_as(fields.queue, id, fields) end
  return true
end

-- A failed run's wait is over. False if it must not be tried again, since its job has had newer input.
local function readmit(id)
  local run = read(K.run .. id, 'job_id', 'trigger', 'in_turn')
  local job = job_to_admit(run.job_id)
  if run.trigger == 'after' and not run.in_turn and (job.previous_after or id) ~= id then return false end
  redis.call('ZREM', K.retries, id)
  redis.call('HDEL', K.run .. id, 'retry_at')
  if redis.call('LINDEX', K.line .. run.job_id, 0) == id then  -- it kept its place
    advance_line(run.job_id)
  elseif join_runs(id, run.job_id, job.overlap, run.in_turn) then
    dispatch_run(id)
  end
  return true
end
