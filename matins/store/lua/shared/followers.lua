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
  return {
    job_id = job_id, job_name = job.title, trigger = 'after', scheduled_for = run.scheduled_for, in_turn = run.in_turn,
    traceparent = run.traceparent,
  }
end

-- Has the owner told if what has arrived waits for too long. round_lacks names a leader that it waits for.
local function watch_round(job_id, job, leaders)
  for _, in_turn in ipairs({false, true}) do
    local arrived, lacking = false, nil
    for _, leader in ipairs(leaders) do
      if exists(arrivals_of(job_id, leader.id, in_turn)) then arrived = true else lacking = lacking or leader.id end
    end
    if arrived and lacking then
      redis.call('HSET', K.job .. job_id, 'round_lacks', read(K.job .. lacking, 'name').name or lacking)
      if redis.call('HSETNX', K.job .. job_id, 'round_since', now) == 1 then look_at('unpaired', job_id, now + job.after_wait) end
      return
    end
  end
end

-- A job with several leaders starts once each has arrived. A later run of one replaces its earlier one, unless they go in
-- turn, and so are paired in order. A round in which one has failed stays, for a retry to mend, until the next begins or
-- its wait is over. One in which a leader has stopped the chain just ends. Answers whether a run was recorded.
local function arrive(new_id, job_id, job, leaders, run, name)
  if job.round_failed and not run.in_turn then
    local mends = trigger_of(run).requested and now - job.round_failed <= tonumber(job.after_wait)
    for _, leader in ipairs(mends and {} or leaders) do drop_each(arrivals_of(job_id, leader.id)) end
    redis.call('HDEL', K.job .. job_id, 'round_failed')
  end
  local own = arrivals_of(job_id, run.job_id, run.in_turn)
  if not run.in_turn then drop_each(own) end
  if redis.call('RPUSH', own, share(name, '')) > MOST_ARRIVALS then unshare(redis.call('LPOP', own)) end

  local parts, fields, stopped = {}, follower_fields(job_id, job, run), false
  for place, leader in ipairs(leaders) do
    parts[place] = redis.call('LINDEX', arrivals_of(job_id, leader.id, run.in_turn), 0)
    if not parts[place] then
      watch_round(job_id, job, leaders)
      return false
    end
    local part = read(K.shared .. parts[place], 'state', 'scheduled_for', 'run_id', 'stops')
    fields.scheduled_for = math.max(place > 1 and fields.scheduled_for or 0, tonumber(part.scheduled_for) or 0)
    if leader.outcome == 'ok' and part.state ~= 'ok' then
      fields.error = 'Run ' .. (part.run_id or '') .. ' of its leader ' .. (read(K.job .. leader.id, 'name').name or leader.id) .. ' had failed.'
    end
    stopped = stopped or part.stops
  end

  if fields.error and not (run.in_turn or stopped) then
    redis.call('HSET', K.job .. job_id, 'round_failed', now)
    parts = {}
  end
  for place = 1, #parts do redis.call('LPOP', arrivals_of(job_id, leaders[place].id, run.in_turn)) end
  redis.call('HDEL', K.job .. job_id, 'round_since', 'round_lacks')
  redis.call('ZREM', K.lapses, 'unpaired ' .. job_id)
  watch_round(job_id, job, leaders)
  local input = share(new_id .. '-inputs', '')
  redis.call('HSET', K.shared .. input, 'parts', table.concat(parts, ' '))
  if not stopped then admit(new_id, fields, job, {name = input, value = ''}) end
  unshare(input)
  return not stopped
end

-- Hands a run that has succeeded or failed on to the jobs that follow it, and notes the runs that this starts.
-- run: its job_id, trigger, scheduled_for, in_turn, state and file_hashes. handed: {output; about: as JSON; file?: the output's hash;
-- stops: it starts none, and only ends the rounds that wait for it}.
local function start_followers(id, run, handed)
  local followers = redis.call('SMEMBERS', K.followers .. run.job_id)
  local name, started = share(id .. '-output', handed.output), {}
  hold_files(run.file_hashes)
  take_files(handed.file)
  write(K.shared .. name, {
    about = handed.about, files = (run.file_hashes or '') .. ' ' .. (handed.file or ''), state = run.state, run_id = id,
    scheduled_for = run.scheduled_for, stops = handed.stops and 1 or nil,
  })
  for _, job_id in ipairs(followers) do
    local job = job_to_admit(job_id, 'state', 'title', 'follows', 'after_wait', 'round_failed')
    local new_id = job.revision and follower_run_id(id, job.revision)
    local together, outcome = {}, nil  -- a leader whose failure it follows starts it alone
    for _, leader in ipairs(leaders_in(job.follows)) do
      if leader.id == run.job_id then outcome = leader.outcome end
      if leader.outcome ~= 'failed' then together[#together + 1] = leader end
    end
    if new_id and job.state ~= 'paused' and not exists(K.run .. new_id) then
      if outcome ~= 'failed' and #together > 1 then
        started[#started + 1] = arrive(new_id, job_id, job, together, run, name) and '"' .. new_id .. '"' or nil
      elseif not handed.stops and (outcome == 'done' or (outcome == 'ok') == (run.state == 'ok')) then
        admit(new_id, follower_fields(job_id, job, run), job, {name = name, value = ''})
        started[#started + 1] = '"' .. new_id .. '"'
      end
    end
  end
  unshare(name)
  if #started > 0 then redis.call('HSET', K.run .. id, 'followers', '[' .. table.concat(started, ',') .. ']') end
end
