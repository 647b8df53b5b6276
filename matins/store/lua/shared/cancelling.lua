--@include groups
--@include lines
-- A queued run ends here. A running one is asked to stop, and its worker records the end.
local function cancel_run(id, reason)
  local run = read(K.run .. id, 'state', 'job_id', 'queue', 'group')
  if run.state == 'running' then
    redis.call('HSETNX', K.run .. id, 'cancel', reason)
    redis.call('SADD', K.cancelling, id)
  elseif run.state == 'queued' then
    write(K.run .. id, {state = 'cancelled', error = reason})
    redis.call('HDEL', K.run .. id, 'retry_at')
    redis.call('ZREM', K.retries, id)
    redis.call('ZREM', K.passed_over, id)
    if run.queue then forget_message(run.queue, id) end
    if run.group then leave_group_line(id, run.group) end
    leave_runs(id, run.job_id)
    end_run(id, run.job_id, 'cancelled')
  end
end
