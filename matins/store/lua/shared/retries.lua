--@include lines
-- The run has failed, and waits for another attempt. retry: {at, counter}.
local function plan_retry(id, run, failed_as, retry)
  local key = K.run .. id
  write(key, {state = 'queued', failed_as = failed_as, retry_at = retry.at})
  redis.call('HINCRBY', key, retry.counter, 1)
  redis.call('HDEL', key, 'token', 'queue')
  redis.call('ZADD', K.retries, retry.at, id)
  -- A backfill's days stay in order through a short back-off. Any other wait may be long, and blocks nothing.
  if not (run.in_turn and retry.counter == 'retries') then leave_runs(id, run.job_id) end
  redis.call('PUBLISH', K.wake, '')
  emit('run', id, run.job_id, 'queued')
  count('reruns failed')
end
