--@include sharing
--@include messages
--@include retention

local HELD = 'The job was held until a quota or budget came back.'

local function unfinished(state) return state == 'queued' or state == 'running' end

local function create_run(id, fields)
  local order = redis.call('INCR', K.sequence)
  fields.created_at = stamp
  if fields.state ~= 'queued' then fields.finished_at = now end
  write(K.run .. id, fields)
  redis.call('ZADD', K.history, order, id)
  redis.call('ZADD', K.job_history .. fields.job_id, order, id)
  emit('run', id, fields.job_id, fields.state)
  if fields.state == 'queued' then return end
  count('runs ' .. fields.state, fields.count)
  keep_run(id, fields.job_id)
end

local function record_gap(job_id, job_name, gap)
  if exists(K.run .. gap.id) then return end
  create_run(gap.id, {
    job_id = job_id, job_name = job_name, state = 'missed', trigger = 'schedule',
    scheduled_for = gap.first, ['until'] = gap.last, count = gap.count, error = gap.reason,
  })
end

-- Sends a queued run to its job's pool. A run has a `queue` only once it has been sent out.
-- A second attempt has waited its turn once already, so no backlog holds it up.
local function dispatch_run(id)
  local run = read(K.run .. id, 'job_id', 'job_name', 'queue', 'attempt')
  local queue = read(K.job .. run.job_id, 'queue').queue or run.queue or 'runs'
  if run.queue then forget_message(run.queue, id) end
  redis.call('HSET', K.run .. id, 'queue', queue)
  dispatch(queue, id, run.job_name or run.job_id, run.attempt ~= nil)
end

-- `queue` is its job's, if the caller has read that already.
local function queue_run(id, fields, in_line, queue)
  local first = not in_line or redis.call('RPUSH', K.line .. fields.job_id, id) == 1
  fields.state, fields.in_line = 'queued', in_line and '1' or nil
  fields.queue = first and (queue or read(K.job .. fields.job_id, 'queue').queue or 'runs') or nil
  create_run(id, fields)
  if first then dispatch(fields.queue, id, fields.job_name or fields.job_id) end
end

local function leave_line(id, job_id)
  local line = K.line .. job_id
  if redis.call('LINDEX', line, 0) ~= id then
    redis.call('LREM', line, -1, id)
    return
  end
  redis.call('LPOP', line)
  local following = redis.call('LINDEX', line, 0)
  while following and not read(K.run .. following, 'job_id').job_id do
    redis.call('LPOP', line)  -- its record is gone, and must not hold up the rest
    following = redis.call('LINDEX', line, 0)
  end
  if following then dispatch_run(following) end
end

-- A concurrency group may have room, so its longest-waiting run is sent out. The claim counts the slots.
local function wake_group(group)
  local id = redis.call('ZPOPMIN', K.group_waiting .. group)[1]
  if not exists(K.group_waiting .. group) then redis.call('HDEL', K.crowded, group) end
  if id then
    redis.call('SADD', K.group_woken .. group, id)
    dispatch_run(id)
  end
end

local function release_run(id)
  local group = read(K.run .. id, 'group').group
  if group and redis.call('SREM', K.group .. group, id) == 1 then wake_group(group) end
  redis.call('ZREM', K.leases, id)
  redis.call('SREM', K.cancelling, id)
  redis.call('DEL', K.live_output .. id, K.live_stderr .. id)
end

local function end_run(id, job_id, state)
  emit('run', id, job_id, state)
  count('runs ' .. state)
  redis.call('HSET', K.run .. id, 'finished_at', now)
  local run = read(K.run .. id, 'undelivered', 'input')
  unshare(run.input)
  if (tonumber(run.undelivered) or 0) == 0 then keep_run(id, job_id) end
end

-- A queued run ends here. A running one is asked to stop, and its worker records the end.
local function cancel_run(id, reason)
  local run = read(K.run .. id, 'state', 'job_id', 'queue', 'group')
  if run.state == 'running' then
    redis.call('HSETNX', K.run .. id, 'cancel', reason)
    redis.call('SADD', K.cancelling, id)
  elseif run.state == 'queued' then
    write(K.run .. id, {state = 'cancelled', error = reason})
    redis.call('HDEL', K.run .. id, 'retry_at')
    redis.call('ZREM', K.reruns, id)
    if run.queue then forget_message(run.queue, id) end
    if run.group then
      redis.call('ZREM', K.group_waiting .. run.group, id)
      if not exists(K.group_waiting .. run.group) then redis.call('HDEL', K.crowded, run.group) end
      if redis.call('SREM', K.group_woken .. run.group, id) == 1 then wake_group(run.group) end  -- it passes its turn on
    end
    leave_line(id, run.job_id)
    end_run(id, run.job_id, 'cancelled')
  end
end

-- Whether `token` still speaks for the run. A beat acts for a silent worker only once the lease is over.
local function holds_run(id, token, only_if_expired)
  local run = read(K.run .. id, 'state', 'token')
  if run.state ~= 'running' or run.token ~= token then return false end
  return not only_if_expired or (tonumber(redis.call('ZSCORE', K.leases, id)) or 0) <= now
end
