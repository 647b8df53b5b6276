-- Sets or clears the digest of the secret with which an outside event fires a job.
-- job_id; digest?. Answers 1, or 0 if the job is gone.

if not read(K.job .. arg.job_id, 'revision').revision then return answer(0) end
if arg.digest then redis.call('HSET', K.job .. arg.job_id, 'trigger', arg.digest) else redis.call('HDEL', K.job .. arg.job_id, 'trigger') end
return answer(1)
