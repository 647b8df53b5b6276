-- Makes the one entry that carries a target's waiting alerts, unless another beat has, or more have come.
-- target: its name; waiting: how many there were; run_id?: the run that a single alert is about; about: their jobs;
-- entries: as create_entry takes them, with their messages as blobs. Answers 1 or 0.
--@include when_full
--@include entries

if redis.call('HLEN', K.target_alerts .. arg.target) ~= arg.waiting then return answer(0) end
redis.call('UNLINK', K.target_alerts .. arg.target)
if redis.call('HDEL', K.alerts, arg.target) == 0 then return answer(0) end
local run_id = arg.run_id and exists(K.run .. arg.run_id) and arg.run_id or ''
for _, entry in ipairs(arg.entries) do
  entry.about = run_id == '' and arg.about or nil
  create_entry(run_id, entry)
end
return answer(1)
