--@include holds
--@include lines

local function wait_for_retry(id, job_id, at)
  redis.call('HSET', K.run .. id, 'retry_at', at)
  redis.call('ZADD', K.retries, at, id)
  redis.call('SADD', K.job_retries .. job_id, id)
  redis.call('PUBLISH', K.wake, '')
end

-- True if it was waiting.
local function stop_waiting_for_retry(id, job_id)
  redis.call('HDEL', K.run .. id, 'retry_at')
  redis.call('SREM', K.job_retries .. job_id, id)
  return redis.call('ZREM', K.retries, id) == 1
end

-- run: its job_id, trigger and in_turn.
local function has_newer_input(id, run)
  return run.trigger == 'after' and not run.in_turn and (read(K.job .. run.job_id, 'previous_after').previous_after or id) ~= id
end

-- The run has failed, and waits for another attempt. retry: {at, counter}.
local function plan_retry(id, run, failed_as, retry)
  local key, for_hold = K.run .. id, retry.counter == 'recoveries'
  write(key, {state = 'queued', failed_as = failed_as})
  redis.call('HINCRBY', key, retry.counter, 1)
  redis.call('HDEL', key, 'token', 'queue', 'task')
  if for_hold and run.waits_out_holds then
    wait_for_hold(id, run.job_id)
  else
    wait_for_retry(id, run.job_id, has_newer_input(id, run) and now or retry.at)  -- one that must yield does so at once
  end
  -- A backfill's days stay in order through a back-off. A hold may last for weeks, and blocks nothing.
  if for_hold or not run.in_turn then leave_runs(id, run.job_id) end
  emit('run', id, run.job_id, 'queued')
  count(run.job_id, 'reruns failed')
end
