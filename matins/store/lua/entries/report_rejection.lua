-- Records a job's incidents as they follow from one of the answers of `rejections`, with the alerts.
-- lane; job_id; entry: as it was answered; run_id; entries; change: as set_incidents takes it.
-- blobs: the incidents as they were read, the new ones, then the entries' messages.
-- Answers 1, or 0 if the lane or the incidents have changed since.
--@include when_full
--@include entries
--@include incidents

if (redis.call('HGET', K.rejected_jobs .. arg.lane, arg.job_id) or '') ~= arg.entry then return answer(0) end
if job_exists(arg.job_id) and blob(1) ~= blob(2) then
  if not incidents_are(arg.job_id, blob(1)) then return answer(0) end
  set_incidents(arg.job_id, blob(2), arg.change)
  for _, entry in ipairs(arg.entries) do create_entry(arg.run_id, entry) end
end
redis.call('SREM', K.rejections, arg.lane .. ' ' .. arg.job_id)
return answer(1)
