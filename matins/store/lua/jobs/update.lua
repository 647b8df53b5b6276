-- Edits, pauses or resumes a job, unless it was changed or fired since the caller read it.
-- job: as in jobs/add; expected_revision; expected_due; action?: for the audit; gap?: overdue occurrences that it drops.
-- lift_hold; retimed: its occurrences change. Answers 1, or 2 if jobs/move has the rest to do; 0 if the caller must read again; -1 if the job would follow itself;
-- -2 if it would leave the tenant of jobs that follow it; or {its new tenant} if that has no room.
--@include when_full
--@audited
--@include clock
--@include jobs
--@include holds
--@include lapses
--@include lines

local job = arg.job
local old = read(K.job .. job.id, 'revision', 'due', 'queue', 'group', 'state', 'overlap', 'failures', 'fresh_at', 'skips', 'priority')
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
local old_tenant = tenant_of(job.id)
local moves = old_tenant ~= job.tenant
if moves and redis.call('HEXISTS', K.moving, job.id) == 1 then return answer(0) end
if moves and exists(K.followers .. job.id) then return answer(-2) end
if moves and lacks_room(job.tenant, 1) then return answer({job.tenant or 'default'}) end

note_time()
unlist_job(job.id)
if moves then  -- from here on its records are the new tenant's. jobs/move then brings the indexes of its history along.
  audit('move', {job_id = job.id, job_name = job.title})
  for _, key in ipairs({K.jobs, K.jobs_in .. old.state, K.due, K.failing}) do move_between(old_tenant, job.tenant, key, job.id) end
  forget_if_empty(old_tenant)
  set_tenant(job.id, job.tenant)
  redis.call('HSET', K.moving, job.id, (old_tenant or 'default') .. ' 0')
end
list_job(job.id, job)
redis.call('HSET', K.definitions, job.id, job.definition)
redis.call('HDEL', K.job .. job.id, 'group', 'source', 'crashes', 'crashed_at', 'max_skips', 'priority', 'resume_at')
write(K.job .. job.id, {
  revision = job.revision, state = job.state, queue = job.queue, overlap = job.overlap, needs = job.needs,
  group = job.group, source = job.source, max_skips = job.max_skips, priority = job.priority, resume_at = job.resume_at,
})
if job.resume_at then redis.call('ZADD', K.resumes, job.resume_at, job.id) else redis.call('ZREM', K.resumes, job.id) end
expect_success(job.id, job.stale_after, tonumber(old.fresh_at) or now)
if job.state == 'paused' then end_skips(job.id, old) end
redis.call('HDEL', K.unreadable, job.id)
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
if arg.gap then record_gap(job.id, job.title, arg.gap) end

-- Mending a mistyped pool, leaving a group or raising the priority must reach the runs that wait.
local reroutes = old.queue ~= job.queue or old.group ~= job.group or old.priority ~= job.priority
if reroutes and redis.call('EXISTS', K.parallel .. job.id, K.line .. job.id) > 0 then
  redis.call('HSET', K.moving, job.id, (words(redis.call('HGET', K.moving, job.id) or nil)[1] or job.tenant or 'default') .. ' 0')
end
if job.overlap == 'allow' and old.overlap ~= 'allow' then dissolve_line(job.id) end
advance_line(job.id)
redis.call('PUBLISH', K.wake, '')
note_state(job.id, job.state)
if arg.action then audit(arg.action, {job_id = job.id, job_name = job.title, changes = job.changes}) end
return answer(1 + redis.call('HEXISTS', K.moving, job.id))
