-- Lets no request through a rate limit for a while, as the platform has asked.
-- pace: as in entries/take_pace; span.
--@no-replica-wait

local span = math.max(arg.span, 1) + arg.pace.gap * (arg.pace.burst - 1)
redis.call('SET', K.pace .. arg.pace.key, now + span, 'PX', span)
return answer()
