-- Lets no request through a rate limit for a while, as the platform has asked.
-- pace: as in entries/take_pace; span.
--@no-replica-wait
--@include when_full
--@include paces

local span = math.max(arg.span, 1) + arg.pace.gap * (arg.pace.burst - 1)
set_rested_at(arg.pace, now + span)
return answer()
