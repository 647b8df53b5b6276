-- Has the lanes whose credentials were rejected tried now, since those may have been mended.
-- skip: how many earlier calls have seen to. Answers the next call's `skip`, or -1 when there is no more to do.
--@no-replica-wait
--@include when_full
--@include lanes

local BATCH = 200
local lanes = redis.call('ZRANGE', K.rejected, arg.skip, arg.skip + BATCH - 1)
for _, lane in ipairs(lanes) do
  -- A send that is under way may still have the old ones.
  if read(K.lane .. lane, 'token').token then redis.call('HSET', K.lane .. lane, 'mended', 1) end
  redis.call('HDEL', K.lane .. lane, 'not_before')
  arrange_lane(lane)
end
return answer(#lanes == BATCH and arg.skip + BATCH or -1)
