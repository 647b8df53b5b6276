--@include backlogs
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

-- entry: id, type, kind, target, lane, endpoints, ladder, inbox?, question?; blob, the number of its message among the blobs;
-- and, if its body is not in the message, in_output or body: {name, blob}.
-- With '' for a run, it is Matins' own word, and `about` may list the jobs whose alerts it carries.
local function create_entry(run_id, entry)
  if exists(K.entry .. entry.id) then return end
  local run = run_id == '' and {job_id = '', job_name = 'Matins'} or read(K.run .. run_id, 'job_id', 'job_name', 'entries', 'kept')
  local apart = entry.in_output and redis.call('STRLEN', K.output .. run_id) or entry.body and #blob(entry.body.blob)
  local bytes = #blob(entry.blob) + (apart or 0)
  local order = redis.call('INCR', K.sequence)
  write(K.entry .. entry.id, {
    run_id = run_id, job_id = run.job_id, job_name = run.job_name, type = entry.type, kind = entry.kind,
    target = entry.target, in_output = entry.in_output and 1, bytes = bytes, about = entry.about, question = entry.question,
    lane = entry.lane, endpoints = entry.endpoints, ladder = entry.ladder, inbox = entry.inbox and entry.lane,
    state = 'pending', order = order, created_at = now, body = entry.body and share(entry.body.name, blob(entry.body.blob)),
  })
  redis.call('SET', K.message .. entry.id, blob(entry.blob))
  add_to(K.entries, run.job_id, order, entry.id)
  add_to(K.open, run.job_id, order, entry.id)
  if run.kept then hold_on_to(run_id, run.job_id) end
  if run_id ~= '' then
    redis.call('ZADD', K.job_entries .. run.job_id, order, entry.id)
    redis.call('HSET', K.run .. run_id, 'entries', (run.entries or '') .. ' ' .. entry.id)
    redis.call('HINCRBY', K.run .. run_id, 'undelivered', 1)
    add_to_backlog(run.job_id, 1, bytes)
  end
  if entry.question then
    redis.call('HSET', K.question .. entry.question, 'entries', (read(K.question .. entry.question, 'entries').entries or '') .. ' ' .. entry.id)
  end
  emit('delivery', entry.id, run.job_id, 'pending')
  if entry.inbox then
    add_to(K.inbox, run.job_id, order, entry.id)
    redis.call('ZADD', K.origin_inbox .. entry.lane, order, entry.id)
    note_unclaimed()
  else
    join_lane(entry.id, order, entry.lane, entry.endpoints)
  end
end

-- The entry needs nothing more, and may have been the last thing that its run was kept for.
-- entry: its run_id, job_id, body and bytes.
local function close_entry(id, entry)
  redis.call('DEL', K.message .. id)
  unshare(entry.body)
  if entry.run_id == '' then return keep_entry(id) end
  add_to_backlog(entry.job_id, -1, -(tonumber(entry.bytes) or 0))
  local run = read(K.run .. entry.run_id, 'job_id', 'finished_at', 'state')
  if run.job_id and redis.call('HINCRBY', K.run .. entry.run_id, 'undelivered', -1) == 0 and run.finished_at then
    keep_run(entry.run_id, entry.job_id, run.state)
  end
end
