-- Ends an attempt: saves its output, creates its entries, and does what the policy decided, all or nothing.
-- id; token; only_if_expired; fields: the run's state and details; failed; gated; change; entries;
-- retry?: {at, counter}, if the run waits for another attempt; hold_until?; pause; delivery_error?;
-- digest?: of its output, to remember; hands_on?: what followers are told of it, as JSON; output_file?: if its output is one;
-- stops: it starts no follower; traceparent?: its followers', in place of the run's own.
-- blobs: the output; the job's incidents as they were read, and as they are to be; what its monitor saw; its followers'
-- input, if that is not the output; then the entries' messages.
-- Answers 'recorded'; 'outdated' if the incidents have changed; or 'refused'.
--@batched
--@include when_full
--@include crashes
--@include lines
--@include outcomes
local key, fields = K.run .. arg.id, arg.fields
local output, known_incidents, incidents, seen, whole = blob(1), blob(2), blob(3), blob(4), blob(5)
local run = read(
  key, 'job_id', 'started_at', 'scheduled_for', 'trigger', 'in_turn', 'waits_out_holds', 'finished_by', 'cancel', 'seized',
  'crashed', 'woken_at', 'reply_to', 'trial', 'file_hashes', 'traceparent'
)
local caller = arg.token .. (arg.only_if_expired and ' expired' or '')
if run.finished_by == caller then return answer('recorded') end
if not owns_run(arg.id, arg.token, arg.only_if_expired) then return answer('refused') end
if not incidents_are(run.job_id, known_incidents) then return answer('outdated') end

if fields.state == 'cancelled' then fields.error = run.cancel or fields.error end
local succeeded, is_aside = fields.state == 'ok', run.reply_to or run.trial  -- an aside says nothing of how its job stands

fields.finished_by = caller
redis.call('HDEL', key, 'error', 'exit_code', 'fault')
write(key, fields)
if output ~= '' then redis.call('SET', K.output .. arg.id, output) end
release_run(arg.id)
if run.started_at and not (arg.only_if_expired or run.seized) then
  observe(run.job_id, 'duration', now - math.max(run.started_at, run.woken_at or 0))
end

local job = read(
  K.job .. run.job_id, 'revision', 'failures', 'failures_before_resume', 'state', 'crashes', 'last_status', 'skips',
  'stale_after', 'overlap', 'dead_alerts'
)
-- A dropped retry's failure is told, but a later run's success is still how the job stands. 
if job.revision and not (is_aside or run.seized and job.last_status == 'ok') then
  if arg.only_if_expired then note_crash(arg.id) elseif job.crashes then weigh_suspicion(run, job, arg.failed) end
  note_outcome(arg.id, run, job, arg)
  if arg.hold_until then
    --@include admission
    hold_line(run.job_id)
  end
  if incidents ~= known_incidents then set_incidents(run.job_id, incidents, arg.change) end
  if not (arg.retry or fields.state == 'cancelled' and job.overlap == 'replace') then end_skips(run.job_id, job) end
  if succeeded then note_success(run.job_id, job, arg, output, seen) end
end
if #arg.entries > 0 then
  --@include entries
  for _, entry in ipairs(arg.entries) do create_entry(arg.id, entry) end
end

if arg.retry then
  --@include cancelling
  plan_retry(arg.id, run, fields.state, arg.retry)
  if run.cancel then cancel_run(arg.id, run.cancel) end
else
  if run.seized and run.cancel then  -- its job has had the failure; the run itself ends as was asked
    fields.state = 'cancelled'
    write(key, {state = 'cancelled', error = run.cancel .. ' It had failed: ' .. (fields.error or 'no cause is known.')})
  end
  leave_runs(arg.id, run.job_id)
  if arg.hands_on and (succeeded or WENT_WRONG[fields.state]) and not is_aside and exists(K.followers .. run.job_id) then
    --@include followers
    run.state, run.traceparent = fields.state, arg.traceparent or run.traceparent
    start_followers(arg.id, run, {output = whole ~= '' and whole or output, about = arg.hands_on, file = arg.output_file, stops = arg.stops})
  end
  end_run(arg.id, run.job_id, fields.state)
end
return answer('recorded')
