local RUNS_AT_ONCE = 50  -- that one script drops; each may take 20 entries or more with it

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

-- The run is over and its entries have arrived. Only from here on can it be pruned.
local function keep_run(id, job_id)
  redis.call('HSET', K.run .. id, 'kept', 1)
  local excess = redis.call('RPUSH', K.kept .. job_id, id) - (limit('keep_runs') or math.huge)
  for _ = 1, math.min(excess, 10) do
    local oldest = redis.call('LPOP', K.kept .. job_id)
    -- A long row of skips must not take the last real output with it.
    if oldest == read(K.job .. job_id, 'last_run').last_run then
      local spared = oldest
      oldest = redis.call('LPOP', K.kept .. job_id)
      redis.call('LPUSH', K.kept .. job_id, spared)
    end
    drop_run(oldest, job_id)
  end
end
