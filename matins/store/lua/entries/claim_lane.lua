-- Gives a queued lane to one sender, under a lease, to try its oldest entry.
-- lane; token; lease; stamp, from the message.
-- Answers {entry id, its fields, its message, its body or '', 0, {}}, or 0 if there is nothing for this caller to send.
-- An outage notice has no message. Its answer ends with how many entries it is about, and the first ten.
--@batched
--@include when_full
--@include bodies
--@include lanes

local key = K.lane .. arg.lane
local lane = read(key, 'state', 'token', 'entry')
if lane.state == 'queued' then
  redis.call('HSET', key, 'token', arg.token)
  lane.token, lane.entry = arg.token, lane_head(arg.lane)
  if lane.entry and read(K.entry .. lane.entry, 'state').state then
    write(key, {state = 'sending', entry = lane.entry})
    redis.call('HSET', K.entry .. lane.entry, 'state', 'sending')
  else
    -- The entry's record is gone or ruined. It must not block those behind it.
    if lane.entry then leave_lane(lane.entry, arg.lane, read(K.entry .. lane.entry, 'job_id').job_id) end
    forget_message('deliveries', arg.lane)
    release_lane(arg.lane)
    return answer(0)
  end
end
note_consumed('deliveries', arg.stamp)
forget_message('deliveries', arg.lane)
if lane.token ~= arg.token then return answer(0) end

redis.call('ZADD', K.lane_leases, now + arg.lease, arg.lane)
local entry, message = read(K.entry .. lane.entry, 'outage_of'), redis.call('GET', K.message .. lane.entry)
local claimed = {lane.entry, redis.call('HGETALL', K.entry .. lane.entry), message or '', body_of(lane.entry), 0, {}}
if entry.outage_of then
  -- One thread's results are never quoted in another, so each try is about the oldest entry's target alone.
  local covered, target = {}, nil
  for _, id in ipairs(redis.call('ZRANGE', K.unheard .. entry.outage_of, 0, 999)) do
    local its = read(K.entry .. id, 'target').target
    target = target or its
    if its == target then covered[#covered + 1] = id end
  end
  redis.call('HSET', key, 'covers', table.concat(covered, ' '))
  claimed[5], claimed[6] = #covered, {unpack(covered, 1, math.min(#covered, 10))}
end
return answer(claimed)
