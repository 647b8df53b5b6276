--@include retries
-- A running run is asked to stop, and its worker records the end. Any other ends here, unless it has a failure
-- to report, which no script can word: that one becomes a retry that is due and must be dropped.
local function cancel_run(id, reason)
  local key = K.run .. id
  local run = read(key, 'state', 'job_id', 'failed_as', 'task')
  if run.state == 'running' then
    redis.call('HSETNX', key, 'cancel', reason)
    redis.call('SADD', K.cancelling, id)
  elseif run.task and unfinished(run.state) and exists(K.job .. run.job_id) then  -- a worker must revoke that
    redis.call('HSETNX', key, 'cancel', reason)
    wake_run(id)
  elseif run.state == 'queued' or run.state == 'waiting' then
    remove_from(K.waiting, run.job_id, id)
    redis.call('HDEL', key, 'waiting_for', 'wake_at')
    redis.call('ZREM', K.passed_over, id)
    redis.call('ZREM', K.held .. run.job_id, id)
    withdraw(id)
    leave_runs(id, run.job_id)
    if run.failed_as and read(K.job .. run.job_id, 'revision').revision then
      redis.call('HSETNX', key, 'cancel', reason)
      wait_for_retry(id, run.job_id, now)
    else
      stop_waiting_for_retry(id, run.job_id)
      write(key, {state = 'cancelled', error = reason})
      end_run(id, run.job_id, 'cancelled')
    end
  end
end
