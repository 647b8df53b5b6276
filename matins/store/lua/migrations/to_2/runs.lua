-- An unfinished run gets what admission needs. A finished one stays as it is, and may date its job's answer or be listed as a failure.
--@include migrating

local function date_answer(run)
  local memory = K.memory .. run.job_id
  local later = (tonumber(run.finished_at) or 0) > (tonumber(read(memory, 'answered_at').answered_at) or 0)
  if later and redis.pcall('HEXISTS', memory, 'answer') == 1 then redis.call('HSET', memory, 'answered_at', run.finished_at) end
end

-- One that waited for its group is sent out again, in the order of their creation, and then finds its waitlist.
local function take_over_places(id, run)
  if run.state == 'running' then redis.call('SADD', K.places .. 'tenant default', id) end
  if not run.group then return end
  redis.call('HDEL', K.run .. id, 'group')
  redis.call('HDEL', K.old_crowded, run.group)
  redis.call('SREM', K.old_group_woken .. run.group, id)
  if redis.call('SREM', K.old_group .. run.group, id) == 1 then
    redis.call('SADD', K.places .. 'group ' .. run.group, id)
    redis.call('HSET', K.run .. id, 'places', 'group ' .. run.group .. '\ntenant default')
  elseif redis.call('ZREM', K.old_group_waiting .. run.group, id) == 1 then
    redis.call('HSET', K.run .. id, 'queue', read(K.job .. run.job_id, 'queue').queue or 'runs')
    redis.call('ZADD', K.passed_over, run.created_at or 0, id)
  end
end

local WENT_WRONG = {error = true, timeout = true, lost = true, missed = true}

return migrate_each(function(id, number)
  local key = K.run .. id
  local run = read(key, 'state', 'job_id', 'trigger', 'in_line', 'retry_at', 'seized', 'error', 'silent', 'finished_at', 'group', 'created_at')
  if WENT_WRONG[run.state] and tonumber(run.finished_at) then redis.call('ZADD', K.failures, run.finished_at * 1000 + (arg.offset + number) % 1000, id) end
  if run.job_id and run.state == 'ok' and not run.silent then date_answer(run) end
  if not run.job_id or (run.state ~= 'queued' and run.state ~= 'running') then return end
  take_over_places(id, run)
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
