--@include messages

-- A lane with entries is in one state: waiting for a turn (no `state` field), parked until its
-- endpoint has a slot, queued, or sending. A queued or sending lane holds a slot.

local function lane_head(lane) return redis.call('ZRANGE', K.lane_entries .. lane, 0, 0)[1] end

-- When the lane's oldest entry is next tried, or nil if the lane is empty.
local function next_turn(lane)
  local head = lane_head(lane)
  if not head then return nil end
  local state = read(K.lane .. lane, 'flush', 'hold')
  -- An entry with no turn left ran out of rungs behind others, and is owed one try of its own.
  local at_once = state.flush or not redis.call('ZSCORE', K.lane_turns .. lane, head)
  return math.max(at_once and 0 or lowest_score(K.lane_turns .. lane), tonumber(state.hold) or 0)
end

local function dispatch_lane(lane, endpoint)
  redis.call('HSET', K.lane .. lane, 'state', 'queued')
  redis.call('SADD', K.slots .. endpoint, lane)
  dispatch('deliveries', lane)
end

-- Moves a waiting lane to where it now belongs. A lane in any other state gets here when it is done.
local function arrange_lane(lane)
  local state = read(K.lane .. lane, 'state', 'endpoint')
  if state.state then return end
  local turn = state.endpoint and next_turn(lane)
  if turn and turn > now then
    redis.call('ZADD', K.turns, turn, lane)
    redis.call('PUBLISH', K.wake, '')
    return
  end
  redis.call('ZREM', K.turns, lane)
  if not turn then
    redis.call('DEL', K.lane .. lane)
  elseif redis.call('SCARD', K.slots .. state.endpoint) < PER_ENDPOINT then
    dispatch_lane(lane, state.endpoint)
  else
    -- Without this bound, many lanes to one endpoint that hangs would take every sending thread.
    redis.call('HSET', K.lane .. lane, 'state', 'parked')
    redis.call('RPUSH', K.parked .. state.endpoint, lane)
  end
end

local function release_lane(lane)
  local endpoint = read(K.lane .. lane, 'endpoint').endpoint
  redis.call('HDEL', K.lane .. lane, 'state', 'token', 'entry')
  redis.call('ZREM', K.lane_leases, lane)
  redis.call('SREM', K.slots .. endpoint, lane)
  local parked = redis.call('LPOP', K.parked .. endpoint)
  if parked then dispatch_lane(parked, endpoint) end
  arrange_lane(lane)
end

local function join_lane(id, order, lane, endpoint)
  redis.call('HSET', K.lane .. lane, 'endpoint', endpoint)
  redis.call('ZADD', K.open, order, id)
  redis.call('ZADD', K.lane_entries .. lane, order, id)
  redis.call('ZADD', K.lane_turns .. lane, now, id)
  arrange_lane(lane)
end

local function leave_lane(id, lane)
  redis.call('ZREM', K.open, id)
  redis.call('ZREM', K.lane_entries .. lane, id)
  redis.call('ZREM', K.lane_turns .. lane, id)
end
