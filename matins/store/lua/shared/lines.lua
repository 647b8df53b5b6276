--@include runs
--@include triggers
-- A job's runs that must not overlap stand in its line, and only the first is sent out. The others run in parallel.

-- After an edit that forbids overlap, the line waits for the runs that began in parallel.
local function line_is_blocked(job_id, overlap) return overlap ~= 'allow' and redis.call('SCARD', K.parallel .. job_id) > 0 end

-- The run that keeps its place in the line while it waits for a retry. Only manual runs can stand before it.
local function retrying_in_line(job_id)
  for _, id in ipairs(redis.call('LRANGE', K.line .. job_id, 0, 19)) do
    if redis.call('ZSCORE', K.retries, id) then return id end
  end
end

-- run: its job_id, trigger and in_turn. True if it may be sent out now.
local function join_runs(id, run, overlap)
  if trigger_of(run).aside then return true end
  local line = K.line .. run.job_id
  if overlap == 'allow' and not run.in_turn then
    redis.call('SADD', K.parallel .. run.job_id, id)
    return true
  end
  local first
  local retrying = trigger_of(run).awaited and retrying_in_line(run.job_id)
  if retrying then
    redis.call('LINSERT', line, 'BEFORE', retrying, id)
    first = redis.call('LINDEX', line, 0) == id
  else
    first = redis.call('RPUSH', line, id) == 1
  end
  return first and not line_is_blocked(run.job_id, overlap)
end

local function waits_only_for_line(id)
  local run = read(K.run .. id, 'state', 'queue', 'waitlist')
  return run.state == 'queued' and not (run.queue or run.waitlist or redis.call('ZSCORE', K.retries, id))
end

-- Sends out the line's first run, if it waits for nothing else.
local function advance_line(job_id)
  local id = redis.call('LINDEX', K.line .. job_id, 0)
  while id and not read(K.run .. id, 'job_id').job_id do
    redis.call('LPOP', K.line .. job_id)  -- its record is gone, and must not block the rest
    id = redis.call('LINDEX', K.line .. job_id, 0)
  end
  if not (id and waits_only_for_line(id)) then return end
  if not line_is_blocked(job_id, read(K.job .. job_id, 'overlap').overlap) then dispatch_run(id) end
end

local function leave_runs(id, job_id)
  if redis.call('SREM', K.parallel .. job_id, id) == 0 then
    local line = K.line .. job_id
    if redis.call('LINDEX', line, 0) == id then redis.call('LPOP', line) else redis.call('LREM', line, -1, id) end
  end
  advance_line(job_id)
end

-- For a run that has not begun, of a job that has ceased to allow overlap.
local function move_to_line(id, job_id)
  if redis.call('SREM', K.parallel .. job_id, id) == 1 then redis.call('RPUSH', K.line .. job_id, id) end
  advance_line(job_id)
end

-- For a job that has come to allow overlap.
local function dissolve_line(job_id)
  for _, id in ipairs(redis.call('LRANGE', K.line .. job_id, 0, 999)) do
    local run = read(K.run .. id, 'job_id', 'in_turn')
    if run.job_id and not run.in_turn then
      redis.call('LREM', K.line .. job_id, 1, id)
      redis.call('SADD', K.parallel .. job_id, id)
      if waits_only_for_line(id) then dispatch_run(id) end
    end
  end
end
