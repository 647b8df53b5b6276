-- Notes how many parts of the entry being sent have arrived. With `wait`, also lets go of the lane until
-- the platform's pace allows the next; that is no attempt, and spends nothing.
-- lane; token; parts; wait?. Answers 1, or 0 if the token no longer holds.
--@include when_full
--@include lanes

local lane = read(K.lane .. arg.lane, 'token', 'entry')
if lane.token ~= arg.token then return answer(0) end

local key = K.entry .. lane.entry
local entry = read(key, 'parts', 'tries')
if arg.parts > (tonumber(entry.parts) or 0) then
  redis.call('HSET', key, 'parts', arg.parts)
  redis.call('HDEL', key, 'unsure')
end
if arg.wait then
  write(key, {state = entry.tries and 'retrying' or 'pending', next_retry_at = now + arg.wait})
  write(K.lane .. arg.lane, {not_before = now + arg.wait, flush = 1})
  release_lane(arg.lane)
end
return answer(1)
