-- Records runs outside the schedule. The job's next time, pause and repeat count stay as they are.
-- runs: [{id, at?}]; job_id; job_name?; trigger; most?: how many may be unfinished; trial?; keyed?; args?: as JSON; traceparent?;
-- action?: for the audit, which names the first run.
-- blobs: the runs' input, if any.
-- Answers 'recorded'; 'gone' if the job is; 'full'; or 'backlog'.
--@include unless_full
--@include admission
--@audited
local job = job_to_admit(arg.job_id)
if not job.revision then return answer('gone') end

for place, run in ipairs(arg.runs) do
  if not exists(K.run .. run.id) then
    if arg.most and unfinished_runs(arg.job_id) >= arg.most then return answer('full') end
    if arg.most and has_full_backlog(arg.job_id, job) then return answer('backlog') end
    local fields = {job_id = arg.job_id, job_name = arg.job_name, trigger = arg.trigger, scheduled_for = run.at or now}
    fields.trial, fields.args, fields.keyed, fields.traceparent = arg.trial, arg.args, arg.keyed, arg.traceparent
    admit(run.id, fields, job, blob(1) and {name = run.id, value = blob(1)})
    if arg.action and place == 1 then audit_of(arg.action, K.run, run.id) end
  end
end
return answer('recorded')
