-- Counts one request against each rate limit, or against none.
-- paces: [{key, gap, burst}]. Answers 0, or the milliseconds to wait.
--@no-replica-wait
--@include when_full
--@include paces

local wait, rested = 0, {}
for index, pace in ipairs(arg.paces) do
  rested[index] = rested_at(pace)
  wait = math.max(wait, rested[index] - pace.gap * (pace.burst - 1) - now)
end
if wait > 0 then return answer(wait) end

for index, pace in ipairs(arg.paces) do set_rested_at(pace, rested[index] + pace.gap) end
return answer(0)
