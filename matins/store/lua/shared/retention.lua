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
  local excess = redis.call('RPUSH', K.kept .. job_id, id) - KEEP_RUNS
  for _ = 1, math.min(excess, 10) do
    drop_run(redis.call('LPOP', K.kept .. job_id), job_id)
  end
end
