--@include runs
-- A job's runs that must not overlap stand in its line, and only the first is sent out. The others run in parallel.

-- After an edit that forbids overlap, the line waits for the runs that began in parallel.
local function line_is_blocked(job_id, overlap) return overlap ~= 'allow' and exists(K.parallel .. job_id) end

-- True if the run may be sent out now.
local function join_runs(id, job_id, overlap, in_turn)
  if overlap == 'allow' and not in_turn then
    redis.call('SADD', K.parallel .. job_id, id)
    return true
  end
  return redis.call('RPUSH', K.line .. job_id, id) == 1 and not line_is_blocked(job_id, overlap)
end

-- Sends out the line's first run, if it waits for nothing else.
local function advance_line(job_id)
  local id = redis.call('LINDEX', K.line .. job_id, 0)
  while id and not read(K.run .. id, 'job_id').job_id do
    redis.call('LPOP', K.line .. job_id)  -- its record is gone, and must not block the rest
    id = redis.call('LINDEX', K.line .. job_id, 0)
  end
  if not id then return end
  local run = read(K.run .. id, 'state', 'queue', 'group')
  if run.state ~= 'queued' or run.queue or redis.call('ZSCORE', K.retries, id) then return end
  if run.group and redis.call('ZSCORE', K.group_waiting .. run.group, id) then return end
  if not line_is_blocked(job_id, read(K.job .. job_id, 'overlap').overlap) then dispatch_run(id) end
end

local function leave_runs(id, job_id)
  if redis.call('SREM', K.parallel .. job_id, id) == 0 then
    local line = K.line .. job_id
    if redis.call('LINDEX', line, 0) == id then redis.call('LPOP', line) else redis.call('LREM', line, -1, id) end
  end
  advance_line(job_id)
end

local function runs_in_hand(job_id)
  return redis.call('LLEN', K.line .. job_id) + redis.call('SCARD', K.parallel .. job_id)
end
