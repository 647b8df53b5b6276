--@include sharing
--@include lanes
--@include retention

-- A removed job's entries go on without it, and must not bring its hash back.
local function job_exists(job_id) return read(K.job .. job_id, 'revision').revision ~= nil end

local function count_on_job(job_id, counter, step)
  if job_exists(job_id) then redis.call('HINCRBY', K.job .. job_id, counter, step) end
end

local function clear_delivery_error(job_id)
  redis.call('HDEL', K.job .. job_id, 'last_delivery_error', 'failed_entry', 'failed_lane', 'failed_order')
end

-- entry: id, type, kind, target, lane, endpoints, ladder, inbox?; blob, the number of its message among the blobs;
-- and body?: {name, blob}, if that is kept apart from the message.
local function create_entry(run_id, entry)
  if exists(K.entry .. entry.id) then return end
  local run = read(K.run .. run_id, 'job_id', 'job_name', 'entries')
  local order = redis.call('INCR', K.sequence)
  write(K.entry .. entry.id, {
    run_id = run_id, job_id = run.job_id, job_name = run.job_name, type = entry.type, kind = entry.kind,
    target = entry.target,
    lane = entry.lane, endpoints = entry.endpoints, ladder = entry.ladder, inbox = entry.inbox and entry.lane,
    state = 'pending', order = order, created_at = now, body = entry.body and share(entry.body.name, blob(entry.body.blob)),
  })
  redis.call('SET', K.message .. entry.id, blob(entry.blob))
  for _, index in ipairs({K.entries, K.open, K.job_entries .. run.job_id}) do redis.call('ZADD', index, order, entry.id) end
  redis.call('HSET', K.run .. run_id, 'entries', (run.entries or '') .. ' ' .. entry.id)
  redis.call('HINCRBY', K.run .. run_id, 'undelivered', 1)
  count_on_job(run.job_id, 'undelivered', 1)
  emit('delivery', entry.id, run.job_id, 'pending')
  if entry.inbox then
    redis.call('ZADD', K.inbox, order, entry.id)
    redis.call('ZADD', K.origin_inbox .. entry.lane, order, entry.id)
  else
    join_lane(entry.id, order, entry.lane, entry.endpoints)
  end
end

-- The entry needs nothing more, and may have been the last thing that its run was kept for.
local function close_entry(id, entry)
  redis.call('DEL', K.message .. id)
  unshare(entry.body)
  count_on_job(entry.job_id, 'undelivered', -1)
  local run = read(K.run .. entry.run_id, 'job_id', 'finished_at')
  if run.job_id and redis.call('HINCRBY', K.run .. entry.run_id, 'undelivered', -1) == 0 and run.finished_at then
    keep_run(entry.run_id, entry.job_id)
  end
end
