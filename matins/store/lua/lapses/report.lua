-- Records what a beat found when it looked at a lapse. Its alert waits, so that each target can get one for all jobs.
-- kind; job_id; at: the lapse's time, as it was read; again?: when to look next; change; alert?: {name, line, targets:
-- [{name, json}]}. blobs: the job's incidents as they were read, and as they are to be.
-- Answers 1, or 0 if the lapse or the incidents have changed.
--@include when_full
--@include arrivals
--@include incidents

local lapse = arg.kind .. ' ' .. arg.job_id
if tonumber(redis.call('ZSCORE', K.lapses, lapse)) ~= arg.at or not incidents_are(arg.job_id, blob(1)) then return answer(0) end

if arg.again then redis.call('ZADD', K.lapses, arg.again, lapse) else redis.call('ZREM', K.lapses, lapse) end
if arg.kind == 'unpaired' then drop_arrivals(arg.job_id, read(K.job .. arg.job_id, 'follows').follows) end
if blob(1) ~= blob(2) then set_incidents(arg.job_id, blob(2), arg.change) end
for _, target in ipairs(arg.alert and arg.alert.targets or {}) do
  redis.call('HSET', K.alerts, target.name, target.json)
  redis.call('HSET', K.target_alerts .. target.name, arg.alert.name, arg.alert.line)
end
return answer(1)
