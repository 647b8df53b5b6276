-- Records how an attempt ended, moves the lane's ladders on, and lets go of the lane.
-- lane; token; only_if_expired; entry?: for a repeated call to find its answer; outcome; text;
-- wait?: how long the lane must rest, in place of a rung.
-- Answers the entry's new state, or 0 if the token no longer holds.
--@include entries
--@include retention

local FREE_WAITS, LOGGED_ATTEMPTS, BATCH = 10, 20, 500

local lane_key, turns_key = K.lane .. arg.lane, K.lane_turns .. arg.lane
local lane = read(lane_key, 'token', 'entry')
if lane.token ~= arg.token then
  local earlier = read(K.entry .. (arg.entry or ''), 'settled_by', 'settled_as')
  return answer(earlier.settled_by == arg.token and earlier.settled_as)
end
if arg.only_if_expired and tonumber(redis.call('ZSCORE', K.lane_leases, arg.lane)) > now then return answer(0) end

local id, key = lane.entry, K.entry .. lane.entry
local entry = read(key, 'run_id', 'job_id', 'target', 'order', 'tries', 'waits', 'log')
local job_key = K.job .. entry.job_id

local function log_attempt()
  local tries, log = (tonumber(entry.tries) or 0) + 1, entry.log or ''
  if tries > LOGGED_ATTEMPTS then log = string.gsub(log, '^[^\n]*\n', '', 1) end
  write(key, {tries = tries, log = log .. string.format('%.0f', now) .. ' ' .. arg.outcome .. ' ' .. arg.text .. '\n'})
end

-- One target's success must not hide the failure of another that the job still sends to.
local function clear_delivery_error(siblings)
  local failed_lane = read(job_key, 'failed_lane').failed_lane
  if not failed_lane then return end
  for _, sibling in ipairs(siblings) do
    local other = read(K.entry .. sibling, 'lane', 'state')
    if other.lane == failed_lane and other.state ~= 'delivered' then return end
  end
  redis.call('HDEL', job_key, 'last_delivery_error', 'failed_lane')
end

local function deliver()
  write(key, {state = 'delivered', delivered_at = now})
  redis.call('HDEL', key, 'last_error')
  redis.call('DEL', K.message .. id)
  redis.call('HSET', lane_key, 'flush', 1)
  leave_lane(id, arg.lane)
  count_on_job(entry.job_id, 'undelivered', -1)
  local run = read(K.run .. entry.run_id, 'entries', 'finished_at')
  clear_delivery_error(words(run.entries))
  if run.entries and redis.call('HINCRBY', K.run .. entry.run_id, 'undelivered', -1) == 0 and run.finished_at then
    keep_run(entry.run_id, entry.job_id)
  end
  return 'delivered'
end

local function give_up()
  write(key, {state = 'dead', last_error = arg.text})
  redis.call('ZADD', K.dead, entry.order, id)
  leave_lane(id, arg.lane)
  count_on_job(entry.job_id, 'dead', 1)
  if read(job_key, 'revision').revision then
    write(job_key, {last_delivery_error = entry.target .. ': ' .. arg.text, failed_lane = arg.lane})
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
  local hold = arg.wait and now + arg.wait
  local waits = (tonumber(entry.waits) or 0) + (hold and 1 or 0)
  local free = hold and waits <= FREE_WAITS
  if hold then write(lane_key, {hold = hold}) end
  if free then
    redis.call('HSET', lane_key, 'flush', 1)
  else
    redis.call('HDEL', lane_key, 'flush')
    spend_turns()
  end
  local turn = free and hold or tonumber(redis.call('ZSCORE', turns_key, id))
  if not turn then return give_up() end
  turn = math.max(turn, hold or 0)
  if arg.outcome == 'unknown' then write(lane_key, {hold = turn}) end
  write(key, {state = 'retrying', waits = waits, next_retry_at = turn, last_error = arg.text})
  return 'retrying'
end

log_attempt()
write(key, {settled_by = arg.token, unsure = arg.outcome == 'unknown' and 1 or nil})
local state = arg.outcome == 'sent' and deliver() or arg.outcome == 'permanent' and give_up() or retry()
if exists(key) then redis.call('HSET', key, 'settled_as', state) end
release_lane(arg.lane)
return answer(state)
