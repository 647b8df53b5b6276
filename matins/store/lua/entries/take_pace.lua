-- Counts one request against each rate limit, or against none. A limit's key holds the time at which
-- it would be fully rested (the generic cell rate algorithm).
-- paces: [{key, gap, burst}]. Answers 0, or the milliseconds to wait.
--@no-replica-wait

local wait, rested = 0, {}
for index, pace in ipairs(arg.paces) do
  rested[index] = math.max(tonumber(redis.call('GET', K.pace .. pace.key)) or 0, now)
  wait = math.max(wait, rested[index] - pace.gap * (pace.burst - 1) - now)
end
if wait > 0 then return answer(wait) end

for index, pace in ipairs(arg.paces) do
  redis.call('SET', K.pace .. pace.key, rested[index] + pace.gap, 'PX', rested[index] + pace.gap - now)
end
return answer(0)
