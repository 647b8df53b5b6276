-- Notes that all was planned again after a step back of the clock, unless there has been another since.
-- step: as it was read.
--@no-replica-wait
if redis.call('GET', K.stepped_back) == arg.step then redis.call('DEL', K.stepped_back) end
return answer()
