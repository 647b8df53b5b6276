-- Records a new run that goes on with an old one's conversation.
-- id; old: that run's id; chat?: where the reply was written; traceparent?. blobs: the reply.
-- Answers 'recorded'; 'gone' if the job or the old run is; or 'no conversation'.
--@include unless_full
--@include admission
--@audited

if exists(K.run .. arg.id) then return answer('recorded') end
local old = read(K.run .. arg.old, 'job_id', 'job_name', 'state')
local job = old.job_id and job_to_admit(old.job_id) or {}
if not job.revision then return answer('gone') end
local conversation = not unfinished(old.state) and redis.call('HGET', K.step_values .. arg.old, 'conversation')
if not conversation then return answer('no conversation') end

redis.call('HSET', K.step_values .. arg.id, 'history', conversation)
admit(arg.id, {
  job_id = old.job_id, job_name = old.job_name, trigger = 'reply', scheduled_for = now, reply_to = arg.old, chat = arg.chat,
  has_journal = 1, traceparent = arg.traceparent,
}, job, {name = arg.id, value = blob(1)})
audit_of('reply', K.run, arg.id)
return answer('recorded')
