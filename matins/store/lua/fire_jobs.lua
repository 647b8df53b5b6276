-- Records due occurrences and advances their jobs, each by compare-and-set on revision and due time,
-- so that any number of beats can try.
-- planned_for?: the instant for which the jobs were planned beforehand.
-- blobs: as JSON, [{id, revision, due, name?, overlap, times?, trigger, runs: [{id, at, jitter?}], gap?, next?}].
-- Answers {now, 1 or 0 if this is not that instant, [{job id, run id, 'skipped' | 'missed'}] for what it did not queue}.
--@include jobs
--@include runs

if arg.planned_for and (now < arg.planned_for or now >= arg.planned_for + 1000) then return answer({now, 0, {}}) end

local recorded = {}

-- Only the previous on-time run can make an occurrence skip. Behind any other kind, it waits.
local function blocks(job, previous_id)
  if job.trigger ~= 'schedule' or not previous_id then return false end
  local previous = read(K.run .. previous_id, 'state', 'queue')
  if not unfinished(previous.state) then return false end
  if job.overlap == 'replace' then cancel_run(previous_id, 'A later occurrence replaced it.') end
  return job.overlap == 'skip' or (job.overlap == 'queue' and not previous.queue)
end

local function fire(job, stored)
  local completed, previous_id = tonumber(stored.completed) or 0, stored.previous
  if job.gap then
    record_gap(job.id, job.name, job.gap)
    recorded[#recorded + 1] = {job.id, job.gap.id, 'missed'}
    if #job.runs == 0 then write(K.job .. job.id, {last_status = 'missed', last_error = job.gap.reason}) end
  end
  for _, run in ipairs(job.runs) do
    -- The run can exist only if the store's clock has gone back.
    if completed < (job.times or math.huge) and not exists(K.run .. run.id) then
      local fields = {job_id = job.id, job_name = job.name, trigger = job.trigger, scheduled_for = run.at, jitter = run.jitter}
      -- A job's last occurrence is tried even so, since no later one would tell of the failure.
      if job.next and now < (tonumber(stored.hold) or 0) then
        fields.state, fields.error = 'skipped', HELD
        create_run(run.id, fields)
      elseif blocks(job, previous_id) then
        fields.state, fields.error = 'skipped', 'Run ' .. previous_id .. ' had not finished.'
        create_run(run.id, fields)
      else
        queue_run(run.id, fields, job.overlap ~= 'allow' or job.trigger ~= 'schedule', stored.queue)
        completed = completed + 1
        if job.trigger == 'schedule' then previous_id = run.id end
      end
      if fields.state ~= 'queued' then recorded[#recorded + 1] = {job.id, run.id, fields.state} end
    end
  end
  local due = completed < (job.times or math.huge) and job.next
  set_due(job.id, due, {completed = completed, previous = previous_id, state = not due and 'completed' or nil})
  if not due then emit('job', job.id, job.id, 'completed') end
end

for _, job in ipairs(cjson.decode(blob(1))) do
  local stored = read(K.job .. job.id, 'revision', 'due', 'completed', 'previous', 'hold', 'queue')
  if stored.revision == job.revision and tonumber(stored.due) == job.due then fire(job, stored) end
end
return answer({now, 1, recorded})
