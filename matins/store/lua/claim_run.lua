-- Gives a queued run to one worker, under a lease.
-- id; token; worker; lease; groups: the size of each concurrency group; queue and stamp, from the message.
-- Answers {the run's fields, its job's definition or '', its input or ''}, or 0 if it is not this caller's to run.
--@include runs

local key = K.run .. arg.id
local run = read(key, 'state', 'token', 'queue', 'job_id', 'attempt', 'created_at', 'group', 'trigger', 'scheduled_for', 'jitter', 'input')

local function takes_a_slot()
  local group = read(K.job .. run.job_id, 'group').group
  local woken = run.group and redis.call('SREM', K.group_woken .. run.group, arg.id) == 1
  if woken and run.group ~= group then wake_group(run.group) end  -- the job has left the group that woke it
  if not group then
    if run.group then redis.call('HDEL', key, 'group') end
    return true
  end
  local size = arg.groups[group] or 1
  local room = size - redis.call('SCARD', K.group .. group)
  if not (woken and run.group == group) then  -- a newcomer leaves room for those that came before it
    room = room - redis.call('SCARD', K.group_woken .. group) - redis.call('ZCARD', K.group_waiting .. group)
  end
  redis.call('HSET', key, 'group', group)
  if room <= 0 then
    redis.call('HDEL', key, 'queue')
    redis.call('ZADD', K.group_waiting .. group, run.created_at, arg.id)
    redis.call('HSET', K.crowded, group, size)
    return false
  end
  redis.call('SADD', K.group .. group, arg.id)
  if room > 1 then wake_group(group) end
  return true
end

if run.state == 'queued' and run.queue == arg.queue and takes_a_slot() then
  write(key, {
    state = 'running', token = arg.token, worker = arg.worker, started_at = now,
    attempt = (tonumber(run.attempt) or 0) + 1,
  })
  -- A claim that is retried for long enough wins with the same token, so no earlier answer to it may stand.
  redis.call('HDEL', key, 'taken_from', 'finished_by', 'error', 'exit_code')
  redis.call('DEL', K.output .. arg.id)
  run.state, run.token = 'running', arg.token
  emit('run', arg.id, run.job_id, 'running')
  if run.trigger == 'schedule' and not run.attempt then observe('lateness', now - run.scheduled_for - (run.jitter or 0)) end
end
note_consumed(arg.queue, arg.stamp)
forget_message(arg.queue, arg.id)
if run.state ~= 'running' or run.token ~= arg.token then return answer(0) end

redis.call('ZADD', K.leases, now + arg.lease, arg.id)
local definition = redis.call('HGET', K.definitions, run.job_id)
return answer({redis.call('HGETALL', key), definition or '', shared(run.input)})
