-- A job's backlog is its undelivered entries. None is ever dropped, so the job is held instead: its `backlog` is
-- 'large' from a tenth of either limit on, and 'full' at the limit. Its owner is told of each once, until it has shrunk.

local function backlog_level(job)
  local used = math.max(
    (tonumber(job.undelivered) or 0) / (limit('max_undelivered') or math.huge),
    (tonumber(job.undelivered_bytes) or 0) / (limit('max_undelivered_size') or math.huge)
  )
  if used >= 1 then return 'full' end
  return used >= (job.backlog and 0.05 or 0.1) and 'large' or nil
end

local function forget_backlog(job_id)
  redis.call('HDEL', K.job .. job_id, 'backlog')
  redis.call('HDEL', K.backlogs, job_id)
  redis.call('HDEL', K.untold, 'backlog ' .. job_id)
end

-- Adds to the job's entries and their bytes, unless the job is gone. Answers the backlog's level.
local function add_to_backlog(job_id, entries, bytes)
  local key = K.job .. job_id
  local job = read(key, 'revision', 'undelivered', 'undelivered_bytes', 'backlog')
  if not job.revision then return nil end
  job.undelivered = (tonumber(job.undelivered) or 0) + entries
  job.undelivered_bytes = (tonumber(job.undelivered_bytes) or 0) + bytes
  local level = backlog_level(job)
  write(key, {undelivered = job.undelivered, undelivered_bytes = job.undelivered_bytes, backlog = level})
  if level == job.backlog then return level end
  if not level then return forget_backlog(job_id) end
  local told = redis.call('HGET', K.backlogs, job_id)
  if told ~= level and told ~= 'full' then
    redis.call('HSET', K.backlogs, job_id, level)
    redis.call('HSET', K.untold, 'backlog ' .. job_id, level)
  end
  return level
end

-- An entry has died or reached the inbox. Many jobs with one each, such as one-time jobs, reach no job's limit.
local function note_unclaimed()
  local total, most = redis.call('ZCARD', K.dead) + redis.call('ZCARD', K.inbox), limit('max_undelivered')
  if most and total % (2 * most) == 0 then note_mishap('unclaimed', total) end
end

-- job: its `backlog`. A limit may have been raised since that was written.
local function has_full_backlog(job_id, job) return job.backlog == 'full' and add_to_backlog(job_id, 0, 0) == 'full' end
