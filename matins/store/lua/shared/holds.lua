-- A job is held while its quota or budget is used up. Runs whose input will not come again wait for the hold's end,
-- apart from the job's line, so that they keep no manual run waiting.

local WAITS_FOR_HOLD = "It waits until the job's quota or budget comes back."

local function is_held(job) return now < (tonumber(job.hold) or 0) end

-- recovery?: the run that is tried again when the hold ends.
local function hold_job(job_id, ends_at, recovery)
  write(K.job .. job_id, {hold = ends_at, recovery = recovery})
  redis.call('ZADD', K.holds, ends_at, job_id)
end

local function wait_for_hold(id, job_id)
  redis.call('ZADD', K.held .. job_id, redis.call('ZSCORE', K.history, id) or 0, id)
  redis.call('HSETNX', K.run .. id, 'error', WAITS_FOR_HOLD)
end

-- Has a beat look at the runs that wait for the job's hold.
local function review_hold(job_id)
  if not exists(K.held .. job_id) then return end
  redis.call('ZADD', K.holds, now, job_id)
  redis.call('PUBLISH', K.wake, '')
end

-- The recovery run must not wait on, since the job's occurrences would skip behind it.
local function lift_hold(job_id)
  local job = read(K.job .. job_id, 'hold', 'recovery')
  if not job.hold then return end
  redis.call('HDEL', K.job .. job_id, 'hold', 'recovery')
  redis.call('ZREM', K.holds, job_id)
  if job.recovery and redis.call('ZADD', K.retries, 'XX', 'CH', now, job.recovery) == 1 then redis.call('PUBLISH', K.wake, '') end
  review_hold(job_id)
end
