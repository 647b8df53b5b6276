-- Removes a job, cancels its queued runs and drops its history. A running run finishes and is delivered,
-- and undelivered entries stay with their runs.
-- id; job_name?; skip: how many of the newest runs earlier calls have left in place; if_unused: only if it has no run.
-- Answers the next call's `skip`, or -1 when there is no more to do.
--@include when_full
--@audited
--@include backlogs
--@include jobs
--@include cancelling
--@include incidents
--@include lapses

if arg.if_unused and exists(K.job_history .. arg.id) then return answer(-1) end
local tenant = tenant_of(arg.id)
local definition = redis.call('HGET', K.definitions, arg.id)
if not arg.if_unused and exists(K.job .. arg.id) then audit('remove', {job_id = arg.id, job_name = arg.job_name}) end
unlist_job(arg.id)
set_follows(arg.id, nil)
set_owner(arg.id, nil)
local job = read(K.job .. arg.id, 'token', 'ping')
if job.token then redis.call('SREM', K.token_jobs .. job.token, arg.id) end
if job.ping then redis.call('HDEL', K.pings, job.ping) end
forget_backlog(arg.id)
set_incidents(arg.id, '', {})
for _, closed in ipairs(redis.call('ZRANGE', K.job_closed .. arg.id, 0, -1)) do drop_closed(closed) end
forget_lapses(arg.id)
set_due(arg.id, nil)
redis.call('HDEL', K.unreadable, arg.id)
redis.call('ZREM', K.holds, arg.id)
redis.call('ZREM', K.resumes, arg.id)
local was_listed = remove_from(K.jobs, arg.id, arg.id)
forget_if_empty(tenant)
redis.call('ZREM', K.hidden_jobs, arg.id)
if exists(K.job .. arg.id) or was_listed then note_state(arg.id, 'removed') end
redis.call('DEL', K.job .. arg.id, K.memory .. arg.id, K.stats .. arg.id)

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
redis.call('HDEL', K.definitions, arg.id)
forget_tenant_if_gone(arg.id)
return answer(-1)
