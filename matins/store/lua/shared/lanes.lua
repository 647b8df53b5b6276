--@include messages

-- A lane with entries is in one state: waiting for a turn (no `state` field), parked until each of
-- its gates has a slot, queued, or sending. A queued or sending lane holds those slots.

local function lane_head(lane) return redis.call('ZRANGE', K.lane_entries .. lane, 0, 0)[1] end

-- When the lane's oldest entry is next tried, or nil if the lane is empty.
local function next_turn(lane)
  local head = lane_head(lane)
  if not head then return nil end
  local state = read(K.lane .. lane, 'flush', 'hold', 'parent')
  -- A standing notice goes to its parent lane's chat, so a wait there holds it too.
  local hold = tonumber(state.parent and read(K.lane .. state.parent, 'hold').hold) or 0
  -- An entry with no turn left ran out of rungs behind others, and is owed one try of its own.
  local at_once = state.flush or not redis.call('ZSCORE', K.lane_turns .. lane, head)
  return math.max(at_once and 0 or lowest_score(K.lane_turns .. lane), tonumber(state.hold) or 0, hold)
end

-- Without these bounds, many lanes to one endpoint that hangs would take every sending thread.
-- A lane's first gate is its endpoint, and its second, if it has one, the endpoint's host.
local function is_full(gate, place)
  return redis.call('SCARD', K.slots .. gate) >= (place == 1 and PER_ENDPOINT or PER_ENDPOINT * 8)
end

-- Moves a waiting lane to where it now belongs. A lane in any other state gets here when it is done.
local function arrange_lane(lane)
  local state = read(K.lane .. lane, 'state', 'gates')
  if state.state then return end
  local turn = state.gates and next_turn(lane)
  if turn and turn > now then
    redis.call('ZADD', K.turns, turn, lane)
    redis.call('PUBLISH', K.wake, '')
    return
  end
  redis.call('ZREM', K.turns, lane)
  if not turn then
    redis.call('DEL', K.lane .. lane)
    return
  end
  local gates = words(state.gates)
  for place, gate in ipairs(gates) do
    if is_full(gate, place) then
      redis.call('HSET', K.lane .. lane, 'state', 'parked')
      redis.call('RPUSH', K.parked .. gate, lane)
      return
    end
  end
  for _, gate in ipairs(gates) do redis.call('SADD', K.slots .. gate, lane) end
  redis.call('HSET', K.lane .. lane, 'state', 'queued')
  dispatch('deliveries', lane)
end

local function release_lane(lane)
  local gates = words(read(K.lane .. lane, 'gates').gates)
  redis.call('HDEL', K.lane .. lane, 'state', 'token', 'entry')
  redis.call('ZREM', K.lane_leases, lane)
  for _, gate in ipairs(gates) do redis.call('SREM', K.slots .. gate, lane) end
  for place, gate in ipairs(gates) do
    for _ = 1, 100 do
      local parked = not is_full(gate, place) and redis.call('LPOP', K.parked .. gate)
      if not parked then break end
      redis.call('HDEL', K.lane .. parked, 'state')
      arrange_lane(parked)
    end
  end
  arrange_lane(lane)
end

local function join_lane(id, order, lane, gates)
  redis.call('HSET', K.lane .. lane, 'gates', gates)
  redis.call('ZADD', K.lane_entries .. lane, order, id)
  redis.call('ZADD', K.lane_turns .. lane, now, id)
  arrange_lane(lane)
end

local function leave_lane(id, lane)
  redis.call('ZREM', K.open, id)
  redis.call('ZREM', K.lane_entries .. lane, id)
  redis.call('ZREM', K.lane_turns .. lane, id)
end
