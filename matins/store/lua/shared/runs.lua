--@include questions
--@include dispatch
--@include retention
--@include stats
-- A later release may have more states, and one that is not known to be final is not.
local function unfinished(state) return state ~= nil and not FINAL_STATES[state] end

-- By when it ended, with three more digits that keep one millisecond's failures apart.
local function note_failure(id, job_id) add_to(K.failures, job_id, now * 1000 + redis.call('INCR', K.sequence) % 1000, id) end

local function create_run(id, fields)
  local order = redis.call('INCR', K.sequence)
  fields.created_at, fields.tenant = stamp, tenant_of(fields.job_id)
  if not unfinished(fields.state) then fields.finished_at = now end
  write(K.run .. id, fields)
  add_to(K.history, fields.job_id, order, id)
  redis.call('ZADD', K.job_history .. fields.job_id, order, id)
  emit('run', id, fields.job_id, fields.state)
  if unfinished(fields.state) then return end
  count(fields.job_id, 'runs ' .. fields.state, fields.count)
  add_to_stats(fields.job_id, fields.state, fields)
  if WENT_WRONG[fields.state] then note_failure(id, fields.job_id) end
  keep_run(id, fields.job_id, fields.state)
end

local function record_gap(job_id, job_name, gap)
  if exists(K.run .. gap.id) then return end
  create_run(gap.id, {
    job_id = job_id, job_name = job_name, state = 'missed', trigger = 'schedule',
    scheduled_for = gap.first, ['until'] = gap.last, count = gap.count, error = gap.reason,
  })
end

-- Sends out a run that has waited, for a time or an answer.
local function wake_run(id)
  local run = read(K.run .. id, 'state', 'job_id', 'attempt')
  remove_from(K.waiting, run.job_id, id)
  if run.state ~= 'waiting' then return end
  redis.call('HDEL', K.run .. id, 'waiting_for', 'wake_at')
  write(K.run .. id, {state = 'queued', woken = run.attempt and 1})
  dispatch_run(id)
  emit('run', id, run.job_id, 'queued')
end

local function end_run(id, job_id, state)
  emit('run', id, job_id, state)
  redis.call('HSET', K.run .. id, 'finished_at', now)
  local run = read(K.run .. id, 'undelivered', 'input', 'questions', 'trial', 'started_at', 'input_tokens', 'output_tokens', 'micros')
  if not run.trial then
    count(job_id, 'runs ' .. state)
    add_to_stats(job_id, state, run)
    if WENT_WRONG[state] then note_failure(id, job_id) end
  end
  for _, question in ipairs(words(run.questions)) do close_question(question, {state = 'withdrawn'}) end
  if state == 'ok' then unshare(run.input) elseif run.input then redis.call('HSET', K.run .. id, 'keeps_input', 1) end  -- for `retry`
  if (tonumber(run.undelivered) or 0) == 0 then keep_run(id, job_id, state) end
end

-- Whether `token` still speaks for the run. A beat acts for a silent worker only once the lease is over.
local function owns_run(id, token, only_if_expired)
  local run = read(K.run .. id, 'state', 'token')
  if run.state ~= 'running' or run.token ~= token then return false end
  return not only_if_expired or (tonumber(redis.call('ZSCORE', K.leases, id)) or 0) <= now
end
