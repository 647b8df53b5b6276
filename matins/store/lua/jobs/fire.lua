-- Records due occurrences and advances their jobs, each by compare-and-set on revision and due time,
-- so that any number of beats can try.
-- planned_for?: the instant for which the jobs were planned beforehand; valid_for: how long from then those plans hold.
-- blobs: as JSON, [{id, revision, due, name?, times?, trigger, runs: [{id, at, jitter?}], gap?, alert?: tell of it, next?}].
-- Answers {now, 1 or 0 if this is not that instant, [{job id, run id, 'skipped' | 'missed'}] for what it did not queue}.
--@no-replica-wait
--@include unless_full
--@include clock
--@include jobs
--@include admission

if arg.planned_for and (now < arg.planned_for or now >= arg.planned_for + arg.valid_for) then return answer({now, 0, {}}) end

local recorded = {}

-- Only after the store's clock has gone back.
local function has_run(run, job)
  for from, before in string.gmatch(job.fired or '', '(%S+) (%S+)') do
    if run.at >= tonumber(from) and run.at < tonumber(before) then return true end
  end
  return exists(K.run .. run.id)
end

local function fire(plan, job)
  local completed, times = tonumber(job.completed) or 0, plan.times or math.huge
  if plan.gap then
    record_gap(plan.id, plan.name, plan.gap)
    end_fired_span(plan.id, plan.gap.first, plan.gap.last + 1)
    recorded[#recorded + 1] = {plan.id, plan.gap.id, 'missed'}
    if plan.alert then note_missed(plan.id, plan.gap.id) end
    if #plan.runs == 0 then write(K.job .. plan.id, {last_status = 'missed', last_error = plan.gap.reason}) end
  end
  -- A job's last occurrence is tried even during a hold, since no later one would tell of the failure.
  if not plan.next then job.hold, job.backlog = nil, nil end
  for _, run in ipairs(plan.runs) do
    if completed < times and not has_run(run, job) then
      local fields = {job_id = plan.id, job_name = plan.name, trigger = plan.trigger, scheduled_for = run.at, jitter = run.jitter}
      if admit(run.id, fields, job) then
        completed = completed + 1
      else
        recorded[#recorded + 1] = {plan.id, run.id, 'skipped'}
      end
    end
  end
  local due = completed < times and plan.next
  local over = not due and not job.follows  -- a follower goes on without a schedule
  set_due(plan.id, due, {completed = completed, state = over and 'completed' or nil})
  if over then note_state(plan.id, 'completed') end
end

note_time()
for _, plan in ipairs(cjson.decode(blob(1))) do
  local job = job_to_admit(plan.id, 'due', 'fired', 'completed', 'follows')
  if job.revision == plan.revision and tonumber(job.due) == plan.due then fire(plan, job) end
end
return answer({now, 1, recorded})
