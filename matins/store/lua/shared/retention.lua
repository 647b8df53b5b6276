local RUNS_AT_ONCE = 50  -- that one script drops; each may take 20 entries or more with it

-- A job that is over remembers its last output only for as long as its last run is kept.
local function forget_output_if_over(job_id)
  local job = read(K.job .. job_id, 'state', 'last_run')
  if job.state == 'completed' and not exists(K.run .. (job.last_run or '')) then
    redis.call('HDEL', K.memory .. job_id, 'answer', 'seen')
  end
end

local function drop_run(id, job_id)
  for _, entry_id in ipairs(words(read(K.run .. id, 'entries').entries)) do
    redis.call('DEL', K.entry .. entry_id)
    redis.call('ZREM', K.entries, entry_id)
    redis.call('ZREM', K.job_entries .. job_id, entry_id)
  end
  redis.call('DEL', K.run .. id, K.output .. id)
  redis.call('ZREM', K.history, id)
  redis.call('ZREM', K.job_history .. job_id, id)
end

-- kept: how many runs the job has that nothing waits on. Drops up to `most` of those too many, and answers how many.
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
    drop_run(oldest, job_id)
  end
  return excess
end

-- The run is over and its entries have arrived. Only from here on can it be pruned.
local function keep_run(id, job_id)
  redis.call('HSET', K.run .. id, 'kept', 1)
  drop_excess(job_id, redis.call('RPUSH', K.kept .. job_id, id), 10)
end

-- An entry that belongs to no run needs nothing more.
local function keep_entry(id)
  if redis.call('RPUSH', K.told, id) <= 100 then return end
  local oldest = redis.call('LPOP', K.told)
  redis.call('DEL', K.entry .. oldest)
  redis.call('ZREM', K.entries, oldest)
end
