-- Sets or clears the digest of the secret with which an outside event fires a job.
-- job_id; digest?. Answers 1, or 0 if the job is gone.
--@audited

local job = read(K.job .. arg.job_id, 'revision', 'trigger')
if not job.revision then return answer(0) end
if job.trigger == arg.digest then return answer(1) end
audit(arg.digest and 'create_trigger' or 'revoke_trigger', {job_id = arg.job_id})
if arg.digest then redis.call('HSET', K.job .. arg.job_id, 'trigger', arg.digest) else redis.call('HDEL', K.job .. arg.job_id, 'trigger') end
return answer(1)
