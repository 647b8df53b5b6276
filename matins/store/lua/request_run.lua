-- Queues a run outside the schedule. The job's next time, pause and repeat count stay as they are.
-- id; job_id; job_name?; trigger; in_line. Answers 1, or 0 if the job is gone.
--@include runs

if exists(K.run .. arg.id) then return answer(1) end
if not read(K.job .. arg.job_id, 'revision').revision then return answer(0) end
queue_run(arg.id, {job_id = arg.job_id, job_name = arg.job_name, trigger = arg.trigger, scheduled_for = now}, arg.in_line)
return answer(1)
