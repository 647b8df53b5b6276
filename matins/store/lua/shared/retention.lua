--@include sharing
--@include tenants
local RUNS_AT_ONCE = 50  -- that one script drops; each may take 20 entries or more with it
local WENT_WRONG = {error = true, timeout = true, lost = true, missed = true}  -- such runs are kept apart

-- A job that is over remembers its last output only for as long as its last run is kept.
local function forget_output_if_over(job_id)
  local job = read(K.job .. job_id, 'state', 'last_run')
  if job.state == 'completed' and not exists(K.run .. (job.last_run or '')) then
    redis.call('HDEL', K.memory .. job_id, 'answer', 'seen')
  end
end

-- A question outlasts its run for a while, so that a late answer is told what became of it.
local function keep_question(id, job_id)
  move_between(tenant_of(job_id), nil, K.questions, id)
  if redis.call('RPUSH', K.old_questions, id) <= 100 then return end
  local oldest = redis.call('LPOP', K.old_questions)
  redis.call('ZREM', K.job_questions .. (read(K.question .. oldest, 'job_id').job_id or ''), oldest)
  redis.call('ZREM', K.questions, oldest)
  redis.call('DEL', K.question .. oldest)
end

local function drop_run(id, job_id)
  local run = read(K.run .. id, 'entries', 'input', 'keeps_input', 'has_journal', 'questions', 'file_hashes', 'keyed', 'finished_at')
  release_files(run.file_hashes)
  for _, question in ipairs(words(run.questions)) do keep_question(question, job_id) end
  if run.keeps_input then unshare(run.input) end
  if run.has_journal then redis.call('UNLINK', K.steps .. id, K.step_values .. id) end
  for _, entry_id in ipairs(words(run.entries)) do
    redis.call('DEL', K.entry .. entry_id)
    remove_from(K.entries, job_id, entry_id)
    redis.call('ZREM', K.job_entries .. job_id, entry_id)
  end
  redis.call('DEL', K.output .. id)
  -- A run is how its key is remembered, so its bare record stays for a day, however busy its job is.
  local remembered_for = run.keyed and math.min((tonumber(run.finished_at) or 0) - now, 0) + 86400 * 1000 or 0
  if remembered_for > 0 then
    redis.call('HDEL', K.run .. id, 'entries', 'keeps_input', 'has_journal', 'questions', 'file_hashes', 'files', 'args')
    redis.call('HSET', K.run .. id, 'dropped', 1)
    redis.call('PEXPIRE', K.run .. id, remembered_for)
  else
    redis.call('DEL', K.run .. id)
  end
  remove_from(K.history, job_id, id)
  remove_from(K.failures, job_id, id)
  redis.call('ZREM', K.job_history .. job_id, id)
  forget_tenant_if_gone(job_id)
end

-- from: 1 to look from the oldest run on, or -1 from the newest.
local function stop_keeping(id, job_id, from)
  if redis.call('LREM', K.kept .. job_id, from, id) == 0 then redis.call('LREM', K.kept_failures .. job_id, from, id) end
  drop_run(id, job_id)
end

-- Drops up to `most` of the runs beyond a job's limit, and answers how many. kept: how many it has.
-- The last run of a closed incident leaves the list and stays, until it is old or that incident is dropped.
local function drop_excess_failures(job_id, kept, most)
  local excess = math.max(math.min(kept - (limit('keep_failures') or kept), most), 0)
  for _ = 1, excess do
    local oldest = redis.call('LPOP', K.kept_failures .. job_id)
    if read(K.run .. oldest, 'of_incident').of_incident then
      redis.call('HSET', K.run .. oldest, 'spared', 1)
    else
      drop_run(oldest, job_id)
    end
  end
  return excess
end

local function keep_failure(id, job_id)
  drop_excess_failures(job_id, redis.call('RPUSH', K.kept_failures .. job_id, id), 10)
end

local function drop_excess(job_id, kept, most)
  local excess = math.max(math.min(kept - (limit('keep_runs') or kept), most), 0)
  for _ = 1, excess do
    local oldest = redis.call('LPOP', K.kept .. job_id)
    -- A long row of skips must not take the last real output with it.
    if oldest == read(K.job .. job_id, 'last_run').last_run then
      local spared = oldest
      oldest = redis.call('LPOP', K.kept .. job_id)
      redis.call('LPUSH', K.kept .. job_id, spared)
    end
    local run = read(K.run .. oldest, 'state', 'of_incident')  -- format 1 kept its failures in this list too
    if WENT_WRONG[run.state] or run.of_incident then keep_failure(oldest, job_id) else drop_run(oldest, job_id) end
  end
  return excess
end

-- The run is over and its entries have arrived. Only from here on can it be pruned.
local function keep_run(id, job_id, state)
  if redis.call('HSETNX', K.run .. id, 'kept', 1) == 0 then return end
  if WENT_WRONG[state] then return keep_failure(id, job_id) end
  drop_excess(job_id, redis.call('RPUSH', K.kept .. job_id, id), 10)
end

-- For a run that is over, and gets another entry.
local function hold_on_to(id, job_id)
  redis.call('HDEL', K.run .. id, 'kept', 'spared')
  if redis.call('LREM', K.kept_failures .. job_id, -1, id) == 0 then redis.call('LREM', K.kept .. job_id, -1, id) end
end

-- An entry that belongs to no run needs nothing more.
local function keep_entry(id)
  if redis.call('RPUSH', K.told, id) <= 100 then return end
  local oldest = redis.call('LPOP', K.told)
  redis.call('DEL', K.entry .. oldest)
  redis.call('ZREM', K.entries, oldest)
end
