-- Records a new run that goes on where an old one failed: with its occurrence, its input and a copy of its journal.
-- id; old: that run's id; job_name?; dropped: the steps that are not copied; traceparent?.
-- Answers 'recorded'; 'gone' if the job or the old run is; or 'no input' if that has not been kept.
--@include unless_full
--@include admission
--@audited

if exists(K.run .. arg.id) then return answer('recorded') end
local old = read(K.run .. arg.old, 'job_id', 'scheduled_for', 'trigger', 'input', 'input_from', 'keeps_input', 'step_keys', 'reply_to', 'chat', 'trial', 'args', 'files', 'file_hashes', 'dropped')
local job = old.job_id and job_to_admit(old.job_id) or {}
if old.dropped or not job.revision then return answer('gone') end
if old.input and not old.keeps_input then return answer('no input') end

for _, prefix in ipairs({K.steps, K.step_values}) do
  redis.call('COPY', prefix .. arg.old, prefix .. arg.id)
  for first = 1, #arg.dropped, 1000 do
    redis.call('HDEL', prefix .. arg.id, unpack(arg.dropped, first, math.min(first + 999, #arg.dropped)))
  end
end
redis.call('HDEL', K.step_values .. arg.id, '', 'conversation')  -- it takes its job as that now stands

local has_journal = exists(K.steps .. arg.id) or old.reply_to
local files = has_journal and old or {}  -- its finished steps will not make them again
hold_files(files.file_hashes)
admit(arg.id, {
  job_id = old.job_id, job_name = arg.job_name, trigger = 'retry', scheduled_for = old.scheduled_for, retry_of = arg.old,
  reply_to = old.reply_to, chat = old.chat, trial = old.trial, args = old.args, files = files.files, file_hashes = files.file_hashes,
  input_from = old.input_from or old.trigger, step_keys = old.step_keys or arg.old, has_journal = has_journal and 1 or nil,
  traceparent = arg.traceparent,
}, job, old.input and {name = old.input, value = ''})
audit_of('retry', K.run, arg.id)
return answer('recorded')
