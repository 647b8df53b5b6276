-- Queues runs outside the schedule. The job's next time, pause and repeat count stay as they are.
-- runs: [{id, at?}]; job_id; job_name?; trigger; in_line; most?: how many may be unfinished. blobs: the runs' input, if any.
-- Answers 'queued'; 'gone' if the job is; or 'full'.
--@include runs

if not read(K.job .. arg.job_id, 'revision').revision then return answer('gone') end

local function unfinished_runs()
  if arg.in_line then return redis.call('LLEN', K.line .. arg.job_id) end
  return redis.call('ZCARD', K.job_history .. arg.job_id) - redis.call('LLEN', K.kept .. arg.job_id)
end

for _, run in ipairs(arg.runs) do
  if not exists(K.run .. run.id) then
    if arg.most and unfinished_runs() >= arg.most then return answer('full') end
    local fields = {job_id = arg.job_id, job_name = arg.job_name, trigger = arg.trigger, scheduled_for = run.at or now}
    fields.input = blob(1) and share(run.id, blob(1))
    queue_run(run.id, fields, arg.in_line)
  end
end
return answer('queued')
