-- Deletes entries that their owner does not want sent: dead ones, and those that wait for credentials.
-- Their runs keep the output. ids. Answers those that were deleted.
--@include when_full
--@include entries
--@include outage_notices

local discarded = {}
for _, id in ipairs(arg.ids) do
  local entry = read(K.entry .. id, 'state', 'run_id', 'job_id', 'lane', 'body', 'bytes')
  local waits = (entry.state == 'pending' or entry.state == 'retrying') and read(K.lane .. entry.lane, 'rejected_since').rejected_since
  if entry.state == 'dead' or waits then
    redis.call('DEL', K.entry .. id)
    for _, index in ipairs({K.dead, K.entries, K.job_entries .. entry.job_id}) do redis.call('ZREM', index, id) end
    if waits then
      leave_lane(id, entry.lane)
      survey_rejected(entry.lane)
      arrange_lane(entry.lane)
    else
      count_on_job(entry.job_id, 'dead', -1)
    end
    local job = read(K.job .. entry.job_id, 'failed_entry', 'dead')
    local settled = job.failed_entry and (read(K.entry .. job.failed_entry, 'state').state or 'delivered') == 'delivered'
    if settled and (tonumber(job.dead) or 0) <= 0 then clear_delivery_error(entry.job_id) end
    no_longer_unheard(id, entry.lane)
    close_entry(id, entry)
    emit('delivery', id, entry.job_id, 'removed')
    discarded[#discarded + 1] = id
  end
end
return answer(discarded)
