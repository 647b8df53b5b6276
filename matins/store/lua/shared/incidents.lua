--@include events
--@include retention
local CLOSED_KEPT = 100  -- for each job

local function incidents_are(job_id, expected) return (redis.call('HGET', K.incidents, job_id) or '') == expected end

local function drop_closed(name)
  local closed = read(K.closed_incident .. name, 'job_id', 'run_id')
  redis.call('DEL', K.closed_incident .. name)
  remove_from(K.closed, closed.job_id, name)
  if not closed.job_id then return end
  redis.call('ZREM', K.job_closed .. closed.job_id, name)
  local run = read(K.run .. closed.run_id, 'of_incident', 'spared')
  if run.of_incident ~= name then return end
  if run.spared then drop_run(closed.run_id, closed.job_id) else redis.call('HDEL', K.run .. closed.run_id, 'of_incident') end
end

local function keep_closed(job_id, closed)
  local order = redis.call('INCR', K.sequence)
  write(K.closed_incident .. closed.name, {json = closed.json, job_id = job_id, run_id = closed.run_id, at = now})
  add_to(K.closed, job_id, order, closed.name)
  redis.call('ZADD', K.job_closed .. job_id, order, closed.name)
  if exists(K.run .. closed.run_id) then redis.call('HSET', K.run .. closed.run_id, 'of_incident', closed.name) end
  for _, name in ipairs(redis.call('ZRANGE', K.job_closed .. job_id, 0, -CLOSED_KEPT - 1)) do drop_closed(name) end
end

-- change: {failing: one is open; closed: [{name, run_id, json}], those that it closes}, as store/incidents.py makes it.
local function set_incidents(job_id, incidents, change)
  if incidents == '' then redis.call('HDEL', K.incidents, job_id) else redis.call('HSET', K.incidents, job_id, incidents) end
  for _, closed in ipairs(change.closed or {}) do keep_closed(job_id, closed) end
  if change.failing then
    if not redis.call('ZSCORE', K.failing, job_id) then add_to(K.failing, job_id, redis.call('INCR', K.sequence), job_id) end
    emit('incident', job_id, job_id, 'open')
  elseif remove_from(K.failing, job_id, job_id) then
    emit('incident', job_id, job_id, 'closed')
  end
end
