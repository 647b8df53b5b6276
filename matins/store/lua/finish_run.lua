-- Ends an attempt: saves its output, creates its entries, and does what the policy decided, all or nothing.
-- id; token; only_if_expired; fields: the run's state and details; failed; gated; failing; entries: as create_entry takes;
-- retry?: {at, counter}, if the run waits for another attempt; hold_until?; pause; delivery_error?.
-- blobs: the output; the job's incidents as they were read, and as they are to be; what its monitor saw; then the
-- entries' messages. Answers 'recorded'; 'outdated' if the incidents have changed; or 'refused'.
--@include runs
--@include jobs
--@include entries
--@include incidents

local key, fields = K.run .. arg.id, arg.fields
local output, seen = blob(1), blob(4)
local run = read(key, 'job_id', 'started_at', 'finished_by', 'cancel', 'seized')
local caller = arg.token .. (arg.only_if_expired and ' expired' or '')
if run.finished_by == caller then return answer('recorded') end
if not holds_run(arg.id, arg.token, arg.only_if_expired) then return answer('refused') end
if not incidents_are(run.job_id, blob(2)) then return answer('outdated') end

local job_key = K.job .. run.job_id
local job = read(job_key, 'revision', 'failures', 'state')
local succeeded = fields.state == 'ok'
if arg.retry and run.cancel then arg.retry, fields.state = nil, 'cancelled' end
if fields.state == 'cancelled' then fields.error = run.cancel or fields.error end

local function update_job()
  local failures = succeeded and 0 or (tonumber(job.failures) or 0) + (arg.failed and not arg.retry and 1 or 0)
  redis.call('HDEL', job_key, 'last_error')
  write(job_key, {
    last_run = arg.id, last_run_at = run.started_at, last_status = fields.state, last_error = fields.error,
    failures = failures, hold = arg.hold_until, recovery = arg.hold_until and arg.retry and arg.id,
    last_delivery_error = arg.delivery_error,
  })
  if blob(2) ~= blob(3) then set_incidents(run.job_id, blob(3), arg.failing) end
  if arg.pause and job.state == 'scheduled' then
    write(job_key, {state = 'paused', revision = arg.token})
    set_due(run.job_id, nil)
    emit('job', run.job_id, run.job_id, 'paused')
  end
  if not succeeded then return end
  if not arg.gated then lift_hold(run.job_id) end
  if not fields.silent then redis.call('HSET', K.memory .. run.job_id, 'answer', output) end
  if seen ~= '' then redis.call('HSET', K.memory .. run.job_id, 'seen', seen) end
end

local function start_follower(job_id)
  local follower = read(K.job .. job_id, 'revision', 'state', 'title', 'overlap', 'hold')
  if follower.state ~= 'scheduled' then return end
  local id = string.sub(arg.id, 1, 8) .. string.sub(follower.revision, 1, 8)
  if exists(K.run .. id) then return end
  local new = {job_id = job_id, job_name = follower.title, trigger = 'after', scheduled_for = now}
  local line = redis.call('LRANGE', K.line .. job_id, 0, 1)
  if now < (tonumber(follower.hold) or 0) then
    new.state, new.error = 'skipped', HELD
    return create_run(id, new)
  elseif follower.overlap == 'replace' then
    for index = #line, 1, -1 do cancel_run(line[index], 'A later run replaced it.') end
  elseif follower.overlap ~= 'allow' and #line >= (follower.overlap == 'queue' and 2 or 1) then
    new.state, new.error = 'skipped', 'Run ' .. line[1] .. ' had not finished.'
    return create_run(id, new)
  end
  new.input = share(arg.id .. '-output', output)
  queue_run(id, new, follower.overlap ~= 'allow')
end

redis.call('HSET', key, 'finished_by', caller)
redis.call('HDEL', key, 'error', 'exit_code')
write(key, fields)
if output ~= '' then redis.call('SET', K.output .. arg.id, output) end
release_run(arg.id)
if run.started_at and not (arg.only_if_expired or run.seized) then observe('duration', now - run.started_at) end
if job.revision then update_job() end
for _, entry in ipairs(arg.entries) do create_entry(arg.id, entry) end
leave_line(arg.id, run.job_id)

if arg.retry then
  write(key, {state = 'queued', failed_as = fields.state, retry_at = arg.retry.at})
  redis.call('HINCRBY', key, arg.retry.counter, 1)
  redis.call('HDEL', key, 'token', 'queue')
  redis.call('ZADD', K.reruns, arg.retry.at, arg.id)
  redis.call('PUBLISH', K.wake, '')
  emit('run', arg.id, run.job_id, 'queued')
  count('reruns failed')
else
  end_run(arg.id, run.job_id, fields.state)
end
if succeeded then
  for _, job_id in ipairs(redis.call('SMEMBERS', K.followers .. run.job_id)) do start_follower(job_id) end
end
return answer('recorded')
