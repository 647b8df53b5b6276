-- An unfinished run gets what admission needs. A finished one stays as it is, and may date its job's answer.
--@include migrating

local function date_answer(run)
  local memory = K.memory .. run.job_id
  local later = (tonumber(run.finished_at) or 0) > (tonumber(read(memory, 'answered_at').answered_at) or 0)
  if later and redis.pcall('HEXISTS', memory, 'answer') == 1 then redis.call('HSET', memory, 'answered_at', run.finished_at) end
end

return migrate_each(function(id)
  local key = K.run .. id
  local run = read(key, 'state', 'job_id', 'trigger', 'in_line', 'retry_at', 'seized', 'error', 'silent', 'finished_at')
  if run.job_id and run.state == 'ok' and not run.silent then date_answer(run) end
  if not run.job_id or (run.state ~= 'queued' and run.state ~= 'running') then return end
  rename_fields(key, {acted = 'has_side_effects', rungs = 'provider_retries'})
  redis.call('HDEL', key, 'in_line')
  if run.trigger == 'catch_up' or run.trigger == 'backfill' then redis.call('HSET', key, 'in_turn', 1) end
  if run.trigger == 'event' then redis.call('HSET', key, 'waits_out_holds', 1) end
  if run.retry_at then redis.call('SADD', K.job_retries .. run.job_id, id) end
  if not (run.error or run.seized) then redis.call('HDEL', key, 'failed_as') end  -- it has been claimed since
  if not (run.in_line or run.retry_at or run.seized) then redis.call('SADD', K.parallel .. run.job_id, id) end
  if run.trigger == 'after' and read(K.job .. run.job_id, 'revision').revision then
    redis.call('HSET', K.job .. run.job_id, 'previous_after', id)
  end
end)
