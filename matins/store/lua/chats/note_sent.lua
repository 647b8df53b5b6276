-- Remembers a message of ours, so that a reply to it can find its run.
-- places: the message, and perhaps its thread and its chat; sent: as JSON; platform; threads: those to poll for it.
--@include when_full

local DAY = 86400 * 1000
for _, place in ipairs(arg.places) do
  redis.call('RPUSH', K.sent .. place, arg.sent)
  redis.call('LTRIM', K.sent .. place, -50, -1)
  redis.call('PEXPIRE', K.sent .. place, 30 * DAY)
end
local threads = K.threads .. arg.platform
for _, thread in ipairs(arg.threads) do
  redis.call('ZADD', threads, now, thread)
  redis.call('ZREMRANGEBYRANK', threads, 0, -201)
  redis.call('PEXPIRE', threads, 30 * DAY)
end
return answer()
