--@include queues
--@include rejections

-- A lane with entries is in one state: waiting for a turn (no `state` field), parked until each of
-- its endpoints has a slot, queued, or sending. A queued or sending lane has those slots.

local function lane_head(lane) return redis.call('ZRANGE', K.lane_entries .. lane, 0, 0)[1] end

-- When the lane's oldest entry is next tried, or nil if the lane is empty.
local function next_turn(lane)
  local head = lane_head(lane)
  if not head then return nil end
  local state = read(K.lane .. lane, 'flush', 'not_before', 'parent')
  -- An outage notice goes to its parent lane's chat, so a wait there delays it too.
  local not_before = tonumber(state.parent and read(K.lane .. state.parent, 'not_before').not_before) or 0
  -- An entry with no turn left ran out of rungs behind others, and is owed one try of its own.
  local at_once = state.flush or not redis.call('ZSCORE', K.lane_turns .. lane, head)
  return math.max(at_once and 0 or lowest_score(K.lane_turns .. lane), tonumber(state.not_before) or 0, not_before)
end

-- Without these bounds, many lanes to one endpoint that hangs would take every sending thread.
-- A lane's `endpoints` are its own and then, if it has one, its host.
local function is_full(endpoint, place)
  return redis.call('SCARD', K.slots .. endpoint) >= (limit('per_endpoint') or 16) * (place == 1 and 1 or 8)
end

-- Moves a waiting lane to where it now belongs. A lane in any other state gets here when it is done.
local function arrange_lane(lane)
  local state = read(K.lane .. lane, 'state', 'endpoints', 'rejected_since')
  if state.state then return end
  local turn = state.endpoints and next_turn(lane)
  if turn and turn > now then
    redis.call('ZADD', K.turns, turn, lane)
    redis.call('PUBLISH', K.wake, '')
    return
  end
  redis.call('ZREM', K.turns, lane)
  if not turn then
    if state.rejected_since then end_rejection(lane) end
    redis.call('DEL', K.lane .. lane)
    return
  end
  local endpoints = words(state.endpoints)
  for place, endpoint in ipairs(endpoints) do
    if is_full(endpoint, place) then
      redis.call('HSET', K.lane .. lane, 'state', 'parked')
      redis.call('RPUSH', K.parked .. endpoint, lane)
      return
    end
  end
  for _, endpoint in ipairs(endpoints) do redis.call('SADD', K.slots .. endpoint, lane) end
  redis.call('HSET', K.lane .. lane, 'state', 'queued')
  dispatch('deliveries', lane)
end

local function release_lane(lane)
  local endpoints = words(read(K.lane .. lane, 'endpoints').endpoints)
  redis.call('HDEL', K.lane .. lane, 'state', 'token', 'entry')
  redis.call('ZREM', K.lane_leases, lane)
  for _, endpoint in ipairs(endpoints) do redis.call('SREM', K.slots .. endpoint, lane) end
  for place, endpoint in ipairs(endpoints) do
    for _ = 1, 100 do
      local parked = not is_full(endpoint, place) and redis.call('LPOP', K.parked .. endpoint)
      if not parked then break end
      redis.call('HDEL', K.lane .. parked, 'state')
      arrange_lane(parked)
    end
  end
  arrange_lane(lane)
end

local function join_lane(id, order, lane, endpoints)
  redis.call('HSET', K.lane .. lane, 'endpoints', endpoints)
  redis.call('ZADD', K.lane_entries .. lane, order, id)
  redis.call('ZADD', K.lane_turns .. lane, now, id)
  if read(K.lane .. lane, 'rejected_since').rejected_since then note_rejected(lane, id) end
  arrange_lane(lane)
end

local function leave_lane(id, lane, job_id)
  remove_from(K.open, job_id, id)
  redis.call('ZREM', K.lane_entries .. lane, id)
  redis.call('ZREM', K.lane_turns .. lane, id)
end
