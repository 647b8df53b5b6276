-- Gives a queued run to one worker, under a lease.
-- id; token; worker; lease; queue and stamp, from the message.
-- Answers {now, the run's fields, its job's definition or ''}, or 0 if it is not this caller's to run.
--@include messages

local key = K.run .. arg.id
local run = read(key, 'state', 'token', 'queue', 'job_id', 'attempt')
if run.state == 'queued' and run.queue == arg.queue then
  write(key, {
    state = 'running', token = arg.token, worker = arg.worker, started_at = now,
    attempt = (tonumber(run.attempt) or 0) + 1,
  })
  redis.call('HDEL', key, 'taken_from')  -- a claim that is retried for long enough wins with the same token
  run.state, run.token = 'running', arg.token
end
note_consumed(arg.queue, arg.stamp)
forget_message(arg.queue, arg.id)
if run.state ~= 'running' or run.token ~= arg.token then return answer(0) end

redis.call('ZADD', K.leases, now + arg.lease, arg.id)
return answer({now, redis.call('HGETALL', key), redis.call('HGET', K.definitions, run.job_id) or ''})
