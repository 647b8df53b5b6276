-- After the clock has gone back, ends the waits that were set by the old one: early is better than that late.
-- lease. Answers 1 if there may be more.
--@no-replica-wait
--@include when_full
--@include lanes

local room = 200

local function pull_in(key, to, each)
  local members = room > 0 and redis.call('ZRANGEBYSCORE', key, to + 1, '+inf', 'LIMIT', 0, room) or {}
  room = room - #members
  for _, member in ipairs(members) do
    redis.call('ZADD', key, to, member)
    if each then each(member) end
  end
end

pull_in(K.leases, now + arg.lease)
pull_in(K.lane_leases, now + arg.lease)
pull_in(K.retries, now)
pull_in(K.passed_over, now)
pull_in(K.waitlists, now)
pull_in(K.outbox, now)
for _, queue in ipairs(redis.call('HKEYS', K.consumed)) do
  redis.call('HSET', K.consumed, queue, 0)
  pull_in(K.published .. queue, now)
  pull_in(K.ready .. queue, now)
end
-- A lane leaves `turns` only once all its entries' turns are pulled in.
for _, lane in ipairs(redis.call('ZRANGEBYSCORE', K.turns, now + 1, '+inf', 'LIMIT', 0, room)) do
  pull_in(K.lane_turns .. lane, now)
  if room == 0 then break end
  redis.call('HDEL', K.lane .. lane, 'not_before')
  redis.call('ZADD', K.turns, now, lane)
  room = room - 1
end
redis.call('PUBLISH', K.wake, '')
return answer(room == 0 and 1 or 0)
