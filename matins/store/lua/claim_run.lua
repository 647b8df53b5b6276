-- Gives a queued run to one worker, under a lease.
-- id; token; worker; lease; queue and stamp, from the message.
-- Answers {the run's fields, its job's definition or '', its input or ''}, or 0 if it is not this caller's to run.
--@include messages

local key = K.run .. arg.id
local run = read(key, 'state', 'token', 'queue', 'job_id', 'attempt')
if run.state == 'queued' and run.queue == arg.queue then
  write(key, {
    state = 'running', token = arg.token, worker = arg.worker, started_at = now,
    attempt = (tonumber(run.attempt) or 0) + 1,
  })
  -- A claim that is retried for long enough wins with the same token, so no earlier answer to it may stand.
  redis.call('HDEL', key, 'taken_from', 'finished_by', 'error', 'exit_code')
  redis.call('DEL', K.output .. arg.id)
  run.state, run.token = 'running', arg.token
end
note_consumed(arg.queue, arg.stamp)
forget_message(arg.queue, arg.id)
if run.state ~= 'running' or run.token ~= arg.token then return answer(0) end

redis.call('ZADD', K.leases, now + arg.lease, arg.id)
local definition, input = redis.call('HGET', K.definitions, run.job_id), redis.call('GET', K.input .. arg.id)
return answer({redis.call('HGETALL', key), definition or '', input or ''})
