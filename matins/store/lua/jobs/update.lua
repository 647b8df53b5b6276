-- Edits, pauses or resumes a job, unless it was changed or fired since the caller read it.
-- job: as in jobs/add; expected_revision; expected_due; job_name?; gap?: overdue occurrences that it drops.
-- lift_hold; retimed: its occurrences change. Answers 1; 0 if the caller must read again; or -1 if the job would follow itself.
--@include when_full
--@include clock
--@include jobs
--@include groups
--@include holds
--@include lapses
--@include lines

local job = arg.job
local old = read(K.job .. job.id, 'revision', 'due', 'name', 'queue', 'group', 'state', 'overlap', 'failures', 'fresh_at', 'skips')
if old.revision == job.revision then return answer(1) end
if old.revision ~= arg.expected_revision or tonumber(old.due) ~= arg.expected_due then return answer(0) end
local ancestors, seen = leaders_in(job.follows and job.follows.leaders), {}
for place = 1, 5000 do
  local id = (ancestors[place] or {}).id
  if not id then break end
  if id == job.id then return answer(-1) end
  for _, leader in ipairs(seen[id] and {} or leaders_in(read(K.job .. id, 'follows').follows)) do ancestors[#ancestors + 1] = leader end
  seen[id] = true
end

note_time()
redis.call('HSET', K.definitions, job.id, job.definition)
redis.call('HDEL', K.job .. job.id, 'group', 'source', 'crashes', 'crashed_at', 'max_skips')
write(K.job .. job.id, {
  revision = job.revision, state = job.state, queue = job.queue, overlap = job.overlap, needs = job.needs,
  group = job.group, source = job.source, max_skips = job.max_skips,
})
expect_success(job.id, job.stale_after, tonumber(old.fresh_at) or now)
if job.state == 'paused' then end_skips(job.id, old) end
redis.call('HDEL', K.unreadable, job.id)
set_name(job.id, old.name, job.name)
if arg.retimed then
  forget_fired_spans(job.id)
elseif (job.due and job.due.occurrence) ~= tonumber(old.due) then
  end_fired_span(job.id, old.due and math.min(tonumber(old.due), now + 1), now + 1)
end
set_due(job.id, job.due)
forget_output_if_over(job.id)
set_follows(job.id, job.follows)
set_owner(job.id, job.owner)
if arg.lift_hold then lift_hold(job.id) end
if old.state == 'paused' and job.state ~= 'paused' then
  write(K.job .. job.id, {failures_before_resume = old.failures or 0})
  review_hold(job.id)
end
if arg.gap then record_gap(job.id, arg.job_name, arg.gap) end

-- Mending a mistyped pool, or leaving a group, must free the runs that wait on it.
if old.queue ~= job.queue or old.group ~= job.group then
  local ids = redis.call('SRANDMEMBER', K.parallel .. job.id, 1000)
  ids[#ids + 1] = redis.call('LINDEX', K.line .. job.id, 0) or nil
  for _, id in ipairs(ids) do
    local run = read(K.run .. id, 'state', 'queue', 'group')
    local freed = run.group and run.group ~= job.group and stop_waiting_for(run.group, id)
    if run.state == 'queued' and (freed or (run.queue and run.queue ~= job.queue)) then dispatch_run(id) end
  end
end
if job.overlap == 'allow' and old.overlap ~= 'allow' then dissolve_line(job.id) end
advance_line(job.id)
redis.call('PUBLISH', K.wake, '')
emit('job', job.id, job.id, job.state)
return answer(1)
