-- Ends a run, saves its output and creates its delivery entries, all or nothing.
-- id; token; only_if_expired; fields: the run's state and details; failed; entries: as create_entry takes.
-- blobs: the output or '', then the entries' messages. Answers 1, or 0 if the token no longer holds.
--@include runs
--@include entries

local key, fields = K.run .. arg.id, arg.fields
local run = read(key, 'job_id', 'started_at', 'finished_by', 'cancel')
local caller = arg.token .. (arg.only_if_expired and ' expired' or '')
if run.finished_by == caller then return answer(1) end
if not holds_run(arg.id, arg.token, arg.only_if_expired) then return answer(0) end

fields.finished_at, fields.finished_by = now, caller
if fields.state == 'cancelled' then fields.error = run.cancel or fields.error end
write(key, fields)
if blob(1) ~= '' then redis.call('SET', K.output .. arg.id, blob(1)) end
release_run(arg.id)

local job_key = K.job .. run.job_id
local job = read(job_key, 'revision', 'failures')
if job.revision then
  local failures = fields.state == 'ok' and 0 or (tonumber(job.failures) or 0) + (arg.failed and 1 or 0)
  redis.call('HDEL', job_key, 'last_error')
  write(job_key, {
    last_run = arg.id, last_run_at = run.started_at,
    last_status = fields.state, last_error = fields.error, failures = failures,
  })
end

for _, entry in ipairs(arg.entries) do create_entry(arg.id, entry) end
leave_line(arg.id, run.job_id)
if (tonumber(read(key, 'undelivered').undelivered) or 0) == 0 then keep_run(arg.id, run.job_id) end
return answer(1)
