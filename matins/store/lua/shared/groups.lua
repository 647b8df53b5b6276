--@include runs
-- A run takes its place in a concurrency group as it is claimed, so that a pool with no worker ties up none.

local function group_size(group) return limit('group ' .. group) or 1 end

local function stop_waiting_for(group, id)
  local waited = redis.call('ZREM', K.group_waiting .. group, id) == 1
  if not exists(K.group_waiting .. group) then redis.call('HDEL', K.crowded, group) end
  return waited
end

-- The group may have room, so its longest-waiting run is sent out. The claim counts the places.
local function wake_group(group)
  local id = redis.call('ZRANGE', K.group_waiting .. group, 0, 0)[1]
  stop_waiting_for(group, id or '')
  if id then
    redis.call('SADD', K.group_woken .. group, id)
    dispatch_run(id)
  end
end

-- run: its `group` and `created_at`. group: its job's, if any. False if it must wait.
local function enter_group(id, run, group)
  local key = K.run .. id
  local woken = run.group and redis.call('SREM', K.group_woken .. run.group, id) == 1
  if woken and run.group ~= group then wake_group(run.group) end  -- the job has left the group that woke it
  if not group then
    if run.group then redis.call('HDEL', key, 'group') end
    return true
  end
  local room = group_size(group) - redis.call('SCARD', K.group .. group)
  if not (woken and run.group == group) then  -- a newcomer leaves room for those that came before it
    room = room - redis.call('SCARD', K.group_woken .. group) - redis.call('ZCARD', K.group_waiting .. group)
  end
  redis.call('HSET', key, 'group', group)
  if room <= 0 then
    redis.call('HDEL', key, 'queue')
    redis.call('ZADD', K.group_waiting .. group, run.created_at, id)
    redis.call('HSET', K.crowded, group, 1)
    return false
  end
  redis.call('SADD', K.group .. group, id)
  if room > 1 then wake_group(group) end
  return true
end

-- For a queued run that will not take its place after all. If it was woken, it passes its turn on.
local function leave_group_line(id, group)
  stop_waiting_for(group, id)
  if redis.call('SREM', K.group_woken .. group, id) == 1 then wake_group(group) end
end

-- An attempt is over, and gives up all that it had.
local function release_run(id)
  local group = read(K.run .. id, 'group').group
  if group and redis.call('SREM', K.group .. group, id) == 1 then wake_group(group) end
  redis.call('ZREM', K.leases, id)
  redis.call('SREM', K.cancelling, id)
  redis.call('DEL', K.live_output .. id, K.live_stderr .. id)
end
