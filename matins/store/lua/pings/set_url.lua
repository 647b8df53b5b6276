-- Gives a job the secret of its ping URL, unless it has one and `replace` is not given.
-- job_id; secret; replace. Answers the job's secret, or 0 if the job is gone.
--@include when_full
--@audited

local job = read(K.job .. arg.job_id, 'revision', 'ping')
if not job.revision then return answer(0) end
if job.ping and not arg.replace then return answer(job.ping) end
if job.ping == arg.secret then return answer(job.ping) end
if job.ping then
  redis.call('HDEL', K.pings, job.ping)
  audit('renew_ping_url', {job_id = arg.job_id})
end
redis.call('HSET', K.pings, arg.secret, arg.job_id)
redis.call('HSET', K.job .. arg.job_id, 'ping', arg.secret)
return answer(arg.secret)
