--@include lanes

-- A removed job's entries go on without it, and must not bring its hash back.
local function count_on_job(job_id, counter, step)
  if read(K.job .. job_id, 'revision').revision then redis.call('HINCRBY', K.job .. job_id, counter, step) end
end

-- entry: id, type, target, lane, endpoint, ladder, and blob, the number of its message among the blobs.
local function create_entry(run_id, entry)
  if exists(K.entry .. entry.id) then return end
  local run = read(K.run .. run_id, 'job_id', 'job_name', 'entries')
  local order = redis.call('INCR', K.sequence)
  write(K.entry .. entry.id, {
    run_id = run_id, job_id = run.job_id, job_name = run.job_name, type = entry.type, target = entry.target,
    lane = entry.lane, endpoint = entry.endpoint, ladder = entry.ladder,
    state = 'pending', order = order, created_at = now,
  })
  redis.call('SET', K.message .. entry.id, blob(entry.blob))
  redis.call('ZADD', K.entries, order, entry.id)
  redis.call('ZADD', K.job_entries .. run.job_id, order, entry.id)
  redis.call('HSET', K.run .. run_id, 'entries', (run.entries or '') .. ' ' .. entry.id)
  redis.call('HINCRBY', K.run .. run_id, 'undelivered', 1)
  count_on_job(run.job_id, 'undelivered', 1)
  join_lane(entry.id, order, entry.lane, entry.endpoint)
end
