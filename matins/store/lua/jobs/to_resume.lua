-- Reads the jobs whose pause is over. One that the caller fails to resume comes up again a minute later.
-- limit. Answers {their ids, the milliseconds until the next is, or -1; now}.
--@no-replica-wait
--@include when_full

local ids = scored_until(K.resumes, now, arg.limit)
for _, id in ipairs(ids) do redis.call('ZADD', K.resumes, now + 60 * 1000, id) end
local soonest = lowest_score(K.resumes)
return answer({ids, soonest and math.max(soonest - now, 0) or -1, now})
