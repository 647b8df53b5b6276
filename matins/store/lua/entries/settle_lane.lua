-- Records how an attempt ended, moves the lane's ladders on, and lets go of the lane.
-- lane; token; only_if_expired; entry?: for a repeated call to find its answer; outcome; text;
-- wait?: how long the lane must rest, in place of a rung; warning?: it was sent, but with this error;
-- if_dead: the notices to create if the entry dies, with their messages as blobs.
-- go_on: the caller will claim the lane again if its next entry is due.
-- Answers the entry's new state, with ' more' after it in that case; or 0 if the token no longer holds.
--@batched
--@include when_full
--@include lapses
--@include entries
--@include outage_notices
--@include questions

local FREE_WAITS, LOGGED_ATTEMPTS, BATCH = 10, 20, 500
local SHORTEST_REST, LONGEST_REST = 60 * 1000, 15 * 60 * 1000  -- after rejected credentials

local lane_key, turns_key = K.lane .. arg.lane, K.lane_turns .. arg.lane
local lane = read(lane_key, 'token', 'entry', 'covers', 'rejected_since', 'mended')
if lane.token ~= arg.token then
  local earlier = read(K.entry .. (arg.entry or ''), 'settled_by', 'settled_as')
  return answer(earlier.settled_by == arg.token and earlier.settled_as)
end
if arg.only_if_expired and tonumber(redis.call('ZSCORE', K.lane_leases, arg.lane)) > now then return answer(0) end

local id, key = lane.entry, K.entry .. lane.entry
local entry = read(key, 'run_id', 'job_id', 'kind', 'target', 'order', 'endpoints', 'tries', 'waits', 'log', 'outage_of', 'body', 'bytes', 'replayed_by', 'question')
if entry.outage_of then
  settle_notice(entry.outage_of, arg.outcome == 'sent', lane.covers, arg.wait)
  return answer(arg.outcome == 'sent' and 'delivered' or 'retrying')
end
-- A gave-up notice says nothing of its job's own delivery, and its death causes no notice of any kind.
local about_job = entry.kind ~= 'delivery_notice'

local function log_attempt()
  local tries, log = (tonumber(entry.tries) or 0) + 1, entry.log or ''
  if tries > LOGGED_ATTEMPTS then log = string.gsub(log, '^[^\n]*\n', '', 1) end
  write(key, {tries = tries, log = log .. string.format('%.0f', now) .. ' ' .. arg.outcome .. ' ' .. arg.text .. '\n'})
end

local function set_delivery_error(text)
  redis.call('HSET', key, 'last_error', text)
  if about_job and job_exists(entry.job_id) then
    write(K.job .. entry.job_id, {
      last_delivery_error = entry.target .. ': ' .. text, failed_entry = id, failed_lane = arg.lane, failed_order = entry.order,
    })
  end
end

-- One target's success must not hide the failure of another, unless the job no longer sends to that one.
-- Nor does any success hide that results are dead.
local function heals_job()
  local job = read(K.job .. entry.job_id, 'failed_lane', 'failed_order', 'failed_entry', 'dead')
  if not job.failed_lane or (tonumber(job.dead) or 0) > 0 then return false end
  if entry.replayed_by and (read(K.entry .. job.failed_entry, 'state').state or 'delivered') == 'delivered' then return true end
  if not about_job then return false end
  if job.failed_lane == arg.lane then return true end
  for _, sibling in ipairs(words(read(K.run .. entry.run_id, 'entries').entries)) do
    if read(K.entry .. sibling, 'lane').lane == job.failed_lane then return false end
  end
  return entry.kind == 'result' and tonumber(entry.order) > tonumber(job.failed_order)
end

local function deliver()
  write(key, {state = 'delivered', delivered_at = now})
  redis.call('HDEL', key, 'last_error')
  if entry.kind == 'notice' then redis.call('HDEL', K.job .. entry.job_id, 'dead_alerts') end
  if arg.warning then set_delivery_error(arg.warning) elseif heals_job() then clear_delivery_error(entry.job_id) end
  redis.call('HSET', lane_key, 'flush', 1)
  leave_lane(id, arg.lane, entry.job_id)
  close_entry(id, entry)
  hasten_notice(arg.lane)
  return 'delivered'
end

-- After so many in a row the cooldown holds again, or a target that refuses all would pile up an alert for each failure.
local MOST_DEAD_ALERTS = 3

-- An alert counts as told only if it has arrived, or still may, at one of its targets.
local function note_dead_alert()
  local alert = read(key, 'type', 'created_at', 'about')
  if entry.kind ~= 'notice' or alert.type == 'job.recovered' then return end
  for _, sibling in ipairs(words(read(K.run .. entry.run_id, 'entries').entries)) do
    local other = read(K.entry .. sibling, 'type', 'state', 'created_at')
    if other.type == alert.type and other.state ~= 'dead' and other.created_at >= alert.created_at then return end
  end
  for _, job_id in ipairs(words(alert.about or entry.job_id)) do
    if job_exists(job_id) and redis.call('HINCRBY', K.job .. job_id, 'dead_alerts', 1) <= MOST_DEAD_ALERTS then
      redis.call('HSET', K.job .. job_id, 'dead_alert', alert.created_at)
      local job = read(K.job .. job_id, 'state', 'last_status')
      local is_last_word = job.state == 'completed' and job.last_status == 'missed' and redis.call('ZSCORE', K.failing, job_id)
      if is_last_word then look_at('missed', job_id, now + 3600 * 1000) end
    end
  end
end

local function give_up()
  redis.call('HSET', key, 'state', 'dead')
  note_dead_alert()
  add_to(K.dead, entry.job_id, entry.order, id)
  note_unclaimed()
  set_delivery_error(arg.text)
  leave_lane(id, arg.lane, entry.job_id)
  count_on_job(entry.job_id, 'dead', 1)
  count(entry.job_id, 'deaths')
  if about_job and arg.outcome ~= 'permanent' then now_unheard(id, arg.lane, entry.endpoints) end
  local dead_lanes = {}  -- where this run's own result has died, a notice would fare no better
  for _, sibling in ipairs(#arg.if_dead > 0 and words(read(K.run .. entry.run_id, 'entries').entries) or {}) do
    local other = read(K.entry .. sibling, 'lane', 'state')
    if other.state == 'dead' and sibling ~= id then dead_lanes[other.lane] = true end
  end
  for _, notice in ipairs(arg.if_dead) do
    if not dead_lanes[notice.lane] then create_entry(entry.run_id, notice) end
  end
  return 'dead'
end

-- Every entry whose turn has come moves up its own ladder, though only the oldest was tried.
local function spend_turns()
  for _, due in ipairs(scored_until(turns_key, now, BATCH)) do
    local waiting = read(K.entry .. due, 'ladder', 'rung')
    local rung = (tonumber(waiting.rung) or 0) + 1
    local pause = tonumber(words(waiting.ladder)[rung])
    if pause then redis.call('ZADD', turns_key, now + pause, due) else redis.call('ZREM', turns_key, due) end
    if waiting.ladder then
      write(K.entry .. due, {
        state = 'retrying', rung = rung, next_retry_at = pause and now + pause or '',
        last_error = 'Waiting behind an earlier entry: ' .. arg.text,
      })
    end
  end
end

local function retry()
  local not_before = arg.wait and now + arg.wait
  local waits = (tonumber(entry.waits) or 0) + (not_before and 1 or 0)
  local free = not_before and waits <= FREE_WAITS
  if not_before then write(lane_key, {not_before = not_before}) end
  if free then
    redis.call('HSET', lane_key, 'flush', 1)
  else
    redis.call('HDEL', lane_key, 'flush')
    spend_turns()
  end
  local turn = free and not_before or tonumber(redis.call('ZSCORE', turns_key, id))
  if not turn then return give_up() end
  turn = math.max(turn, not_before or 0)
  if arg.outcome == 'unknown' then write(lane_key, {not_before = turn}) end
  write(key, {state = 'retrying', waits = waits, next_retry_at = turn, last_error = arg.text})
  return 'retrying'
end

-- No ladder moves. The rests grow, since platforms lock out whoever keeps failing to log in.
local function await_credentials()
  local since = tonumber(lane.rejected_since) or now
  local turn = lane.mended and now or now + math.min(math.max(now - since, SHORTEST_REST), LONGEST_REST)
  write(lane_key, {rejected_since = since, rejection = arg.text, not_before = turn, flush = 1})
  redis.call('HDEL', lane_key, 'mended')
  redis.call('ZADD', K.rejected, since, arg.lane)
  survey_rejected(arg.lane)
  write(key, {state = 'retrying', next_retry_at = turn})
  set_delivery_error(arg.text)
  return 'retrying'
end

log_attempt()
count(entry.job_id, 'sends ' .. arg.outcome)
if entry.tries then count(entry.job_id, 'resends') end
write(key, {settled_by = arg.token, unsure = arg.outcome == 'unknown' and 1 or nil})
local state = (({sent = deliver, permanent = give_up, rejected = await_credentials})[arg.outcome] or retry)()
if lane.rejected_since and state ~= 'retrying' then end_rejection(arg.lane) end
if exists(key) then redis.call('HSET', key, 'settled_as', state) end
if entry.question then tend_question(entry.question) end
emit('delivery', id, entry.job_id, state)
if not (arg.go_on and (next_turn(arg.lane) or math.huge) <= now) then
  release_lane(arg.lane)
  return answer(state)
end
-- The lane keeps its slots. Its message is never sent, but is tracked: if the caller dies, a beat finds it lost.
redis.call('HSET', lane_key, 'state', 'queued')
redis.call('HDEL', lane_key, 'token', 'entry')
redis.call('ZREM', K.lane_leases, arg.lane)
note_published('deliveries', arg.lane)
return answer(state .. ' more')
