-- Answers the size of each of some sorted sets, and then of some sets.
-- sorted; plain?.
--@no-replica-wait

local counts = {}
for _, key in ipairs(arg.sorted) do counts[#counts + 1] = redis.call('ZCARD', key) end
for _, key in ipairs(arg.plain or {}) do counts[#counts + 1] = redis.call('SCARD', key) end
return answer(counts)
