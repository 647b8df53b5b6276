-- Queues runs outside the schedule. The job's next time, pause and repeat count stay as they are.
-- runs: [{id, at?}]; job_id; job_name?; trigger; in_line. Answers 1, or 0 if the job is gone.
--@include runs

if not read(K.job .. arg.job_id, 'revision').revision then return answer(0) end
for _, run in ipairs(arg.runs) do
  if not exists(K.run .. run.id) then
    local fields = {job_id = arg.job_id, job_name = arg.job_name, trigger = arg.trigger, scheduled_for = run.at or now}
    queue_run(run.id, fields, arg.in_line)
  end
end
return answer(1)
