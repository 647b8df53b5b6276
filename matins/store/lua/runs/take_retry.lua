-- Takes a run that waits for a retry, so that the caller can end it as the failure that it already is.
-- id; token; lease. Answers 1, or 0 if it no longer waits.
--@include when_full
--@include retries

local key = K.run .. arg.id
local run = read(key, 'token', 'job_id')
if run.token == arg.token then return answer(1) end
if not (run.job_id and stop_waiting_for_retry(arg.id, run.job_id)) then return answer(0) end
write(key, {state = 'running', token = arg.token, seized = 1})
redis.call('ZADD', K.leases, now + arg.lease, arg.id)
return answer(1)
