--@include admission
--@include arrivals

-- The sum of two random hex strings. Every digit counts, or two runs of a busy leader would sooner or later give one id.
local function follower_run_id(leader_run_id, revision)
  local id = ''
  for at = 1, 13, 4 do
    local function part(text) return tonumber(string.sub(text, at, at + 3), 16) or 0 end
    id = id .. string.format('%04x', (part(leader_run_id) + part(revision)) % 65536)
  end
  return id
end

local MOST_ARRIVALS = 1000  -- of one leader, as in a backfill

-- A follower's runs stand for the same occurrence as their leader's, and if that took its turn among others, so do they.
local function follower_fields(job_id, job, run)
  return {job_id = job_id, job_name = job.title, trigger = 'after', scheduled_for = run.scheduled_for, in_turn = run.in_turn}
end

-- A job with several leaders starts once each has arrived. A later run of one replaces its earlier one, unless they go in
-- turn, and so are paired in order. A round in which one has failed stays, for a retry to mend, until the next begins.
-- Answers whether a run was recorded.
local function arrive(new_id, job_id, job, leaders, run, name)
  if job.round_failed and not (TRIGGERS[run.trigger] or {}).requested or job.round_failed and run.in_turn then
    drop_arrivals(job_id, job.follows)
    job.round_since = nil
  end
  local own = K.arrivals .. job_id .. ' ' .. run.job_id
  if not run.in_turn then drop_arrivals_of(job_id, run.job_id) end
  if redis.call('RPUSH', own, share(name, '')) > MOST_ARRIVALS then unshare(redis.call('LPOP', own)) end

  local parts, fields = {}, follower_fields(job_id, job, run)
  for place, leader in ipairs(leaders) do
    parts[place] = redis.call('LINDEX', K.arrivals .. job_id .. ' ' .. leader.id, 0)
    if not parts[place] then
      redis.call('HSET', K.job .. job_id, 'round_lacks', read(K.job .. leader.id, 'name').name or leader.id)
      if not job.round_since then
        redis.call('HSET', K.job .. job_id, 'round_since', now)
        look_at('unpaired', job_id, now + job.after_wait)
      end
      return false
    end
    local part = read(K.shared .. parts[place], 'state', 'scheduled_for', 'run_id')
    fields.scheduled_for = math.max(place > 1 and fields.scheduled_for or 0, tonumber(part.scheduled_for) or 0)
    if leader.outcome == 'ok' and part.state ~= 'ok' then fields.error = 'Run ' .. (part.run_id or '') .. ', of a job that it follows, had failed.' end
  end

  redis.call('HDEL', K.job .. job_id, 'round_since', 'round_failed', 'round_lacks')
  redis.call('ZREM', K.lapses, 'unpaired ' .. job_id)
  if fields.error and not run.in_turn then
    redis.call('HSET', K.job .. job_id, 'round_failed', 1)
    parts = {}
  end
  for place = 1, #parts do
    local key = K.arrivals .. job_id .. ' ' .. leaders[place].id
    redis.call('LPOP', key)
    if exists(key) and redis.call('HSETNX', K.job .. job_id, 'round_since', now) == 1 then look_at('unpaired', job_id, now + job.after_wait) end
  end
  local input = share(new_id .. '-inputs', '')
  redis.call('HSET', K.shared .. input, 'parts', table.concat(parts, ' '))
  admit(new_id, fields, job, {name = input, value = ''})
  unshare(input)
  return true
end

-- Hands a run that has succeeded or failed on to the jobs that follow it, and notes the runs that this starts.
-- run: its job_id, trigger, scheduled_for, in_turn, state and file_hashes. handed: {output; about: as JSON; file?: the output's hash}.
local function start_followers(id, run, handed)
  local followers = redis.call('SMEMBERS', K.followers .. run.job_id)
  if #followers == 0 then return end
  local name, started = share(id .. '-output', handed.output), {}
  hold_files(run.file_hashes)
  take_files(handed.file)
  write(K.shared .. name, {
    about = handed.about, files = (run.file_hashes or '') .. ' ' .. (handed.file or ''), state = run.state, run_id = id,
    scheduled_for = run.scheduled_for,
  })
  for _, job_id in ipairs(followers) do
    local job = job_to_admit(job_id, 'state', 'title', 'follows', 'after_wait', 'round_since', 'round_failed')
    local new_id = job.revision and follower_run_id(id, job.revision)
    local together, outcome = {}, nil  -- a leader whose failure it follows starts it alone
    for _, leader in ipairs(leaders_in(job.follows)) do
      if leader.id == run.job_id then outcome = leader.outcome end
      if leader.outcome ~= 'failed' then together[#together + 1] = leader end
    end
    if new_id and job.state ~= 'paused' and not exists(K.run .. new_id) then
      if outcome ~= 'failed' and #together > 1 then
        started[#started + 1] = arrive(new_id, job_id, job, together, run, name) and '"' .. new_id .. '"' or nil
      elseif outcome == 'done' or (outcome == 'ok') == (run.state == 'ok') then
        admit(new_id, follower_fields(job_id, job, run), job, {name = name, value = ''})
        started[#started + 1] = '"' .. new_id .. '"'
      end
    end
  end
  unshare(name)
  if #started > 0 then redis.call('HSET', K.run .. id, 'followers', '[' .. table.concat(started, ',') .. ']') end
end
