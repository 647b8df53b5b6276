-- Removes a job, cancels its queued runs and drops its history. A running run finishes and is delivered,
-- and undelivered entries stay with their runs.
-- id; skip: how many of the newest runs earlier calls have left in place; if_unused: only if it has no run.
-- Answers the next call's `skip`, or -1 when there is no more to do.
--@include when_full
--@include backlogs
--@include jobs
--@include cancelling
--@include incidents
--@include lapses

if arg.if_unused and exists(K.job_history .. arg.id) then return answer(-1) end
local name = read(K.job .. arg.id, 'name').name
local definition = redis.call('HGET', K.definitions, arg.id)
set_follows(arg.id, nil)
set_owner(arg.id, nil)
local job = read(K.job .. arg.id, 'token', 'ping')
if job.token then redis.call('SREM', K.token_jobs .. job.token, arg.id) end
if job.ping then redis.call('HDEL', K.pings, job.ping) end
forget_backlog(arg.id)
redis.call('DEL', K.job .. arg.id, K.memory .. arg.id, K.stats .. arg.id)
set_incidents(arg.id, '', {})
for _, closed in ipairs(redis.call('ZRANGE', K.job_closed .. arg.id, 0, -1)) do drop_closed(closed) end
forget_lapses(arg.id)
set_name(arg.id, name, nil)
set_due(arg.id, nil)
redis.call('HDEL', K.unreadable, arg.id)
redis.call('ZREM', K.holds, arg.id)
redis.call('ZREM', K.jobs, arg.id)
redis.call('ZREM', K.hidden_jobs, arg.id)

-- Newest first, so that cancelling a run does not send out the one behind it.
local skip = arg.skip
local ids = redis.call('ZREVRANGE', K.job_history .. arg.id, skip, skip + RUNS_AT_ONCE - 1)
for _, id in ipairs(ids) do
  local state = read(K.run .. id, 'state').state
  if state == 'queued' or state == 'waiting' then cancel_run(id, 'The job was removed.') end
  local run = read(K.run .. id, 'state', 'kept')
  if run.state and not run.kept then
    skip = skip + 1
    -- If its worker dies, a beat still needs to know whom to tell.
    if run.state == 'running' and definition then redis.call('HSET', K.run .. id, 'definition', definition) end
  else
    stop_keeping(id, arg.id, -1)
  end
end
if #ids == RUNS_AT_ONCE then return answer(skip) end
if redis.call('HDEL', K.definitions, arg.id) == 1 then emit('job', arg.id, arg.id, 'removed') end
return answer(-1)
