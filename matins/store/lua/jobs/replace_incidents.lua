-- Changes a job's incidents outside a run's end: one is acknowledged, a queued run has stalled, or a question cannot be sent.
-- job_id, which may be a listener's stand-in for one; run_id?; acknowledged?: that incident's id; entries; change: as set_incidents takes it. blobs: the incidents as they were read, the new ones, then the entries' messages.
-- Answers 1, or 0 if they have changed or the run has moved on.
--@include when_full
--@audited
--@include entries
--@include incidents

if incidents_are(arg.job_id, blob(2)) then return answer(1) end
local is_listener = string.find(arg.job_id, '^listener%.')
if not ((is_listener or job_exists(arg.job_id)) and incidents_are(arg.job_id, blob(1))) then return answer(0) end
if arg.run_id and read(K.run .. arg.run_id, 'state').state ~= 'queued' then return answer(0) end

set_incidents(arg.job_id, blob(2), arg.change)
if arg.acknowledged then audit('acknowledge', {job_id = arg.job_id, subject = arg.acknowledged}) end
for _, entry in ipairs(arg.entries) do create_entry(arg.run_id or '', entry) end
return answer(1)
