-- Queues the lanes whose turn has come.
-- limit. Answers the milliseconds until the next turn, or -1 if none is waiting.
--@include lanes

for _, lane in ipairs(scored_until(K.turns, now, arg.limit)) do
  redis.call('ZREM', K.turns, lane)
  arrange_lane(lane)
end
local turn = lowest_score(K.turns)
return answer(turn and math.max(turn - now, 0) or -1)
