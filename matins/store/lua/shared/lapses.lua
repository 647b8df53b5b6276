-- A lapse is a stretch without success that no run reports. Scripts only note one; a beat then looks whether to alert.
local USUAL_SKIPS = 3

local function look_at(kind, job_id, at) redis.call('ZADD', K.lapses, at, kind .. ' ' .. job_id) end

local function forget_lapses(job_id)
  redis.call('ZREM', K.lapses, 'missed ' .. job_id, 'skipped ' .. job_id, 'stale ' .. job_id, 'unreadable ' .. job_id, 'unpaired ' .. job_id)
  redis.call('ZREM', K.skipping, job_id)
end

local function note_missed(job_id, run_id)
  redis.call('HSET', K.job .. job_id, 'missed_run', run_id)
  look_at('missed', job_id, now)
end

-- An occurrence was skipped for the run `in_the_way`, or replaced it. job: its skips and max_skips.
local function note_skip(job_id, job, in_the_way)
  job.skips = (tonumber(job.skips) or 0) + 1
  local since = read(K.job .. job_id, 'skips_since').skips_since
  since = since or read(K.run .. in_the_way, 'created_at').created_at or now
  write(K.job .. job_id, {skips = job.skips, skips_since = since, skipped_for = in_the_way})
  local most = tonumber(job.max_skips) or USUAL_SKIPS
  if most == 0 or job.skips < most then return end
  redis.call('ZADD', K.skipping, since, job_id)
  redis.call('ZADD', K.lapses, 'NX', now, 'skipped ' .. job_id)
end

local function end_skips(job_id, job)
  if not job.skips then return end
  job.skips = nil
  redis.call('HDEL', K.job .. job_id, 'skips', 'skips_since', 'skipped_for')
  redis.call('ZREM', K.skipping, job_id)
  redis.call('ZREM', K.lapses, 'skipped ' .. job_id)
end

-- The job must succeed within `stale_after` of `since`. With nil for that, it need not.
local function expect_success(job_id, stale_after, since)
  if stale_after then
    write(K.job .. job_id, {stale_after = stale_after, fresh_at = since})
    look_at('stale', job_id, since + stale_after)
  else
    redis.call('HDEL', K.job .. job_id, 'stale_after', 'fresh_at')
    redis.call('ZREM', K.lapses, 'stale ' .. job_id)
  end
end
