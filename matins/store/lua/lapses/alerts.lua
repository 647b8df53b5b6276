-- Reads the alerts that wait for one target, of those that have any.
-- limit. Answers {the target's name, its JSON, how many alerts wait, [name, line] for up to `limit` of them}, or 0.
--@no-replica-wait

local target = redis.call('HRANDFIELD', K.alerts, 1, 'WITHVALUES')
if not target[1] then return answer(0) end
local key = K.target_alerts .. target[1]
local waiting = redis.call('HLEN', key)
local alerts = waiting <= arg.limit and redis.call('HGETALL', key) or redis.call('HRANDFIELD', key, arg.limit, 'WITHVALUES')
return answer({target[1], target[2], waiting, alerts})
