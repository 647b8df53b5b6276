--@include entries
--@include outage_notices

-- Deletes an entry that is neither delivered nor being sent.
local function discard_entry(id)
  local entry = read(K.entry .. id, 'state', 'run_id', 'job_id', 'lane', 'inbox', 'body', 'bytes')
  redis.call('DEL', K.entry .. id)
  for _, index in ipairs({K.dead, K.entries, K.open, K.inbox}) do remove_from(index, entry.job_id, id) end
  redis.call('ZREM', K.job_entries .. entry.job_id, id)
  if entry.state == 'dead' then
    count_on_job(entry.job_id, 'dead', -1)
  elseif entry.inbox then
    redis.call('ZREM', K.origin_inbox .. entry.inbox, id)
  else
    leave_lane(id, entry.lane, entry.job_id)
    if read(K.lane .. entry.lane, 'rejected_since').rejected_since then survey_rejected(entry.lane) end
    arrange_lane(entry.lane)
  end
  local job = read(K.job .. entry.job_id, 'failed_entry', 'dead')
  local settled = job.failed_entry and (read(K.entry .. job.failed_entry, 'state').state or 'delivered') == 'delivered'
  if settled and (tonumber(job.dead) or 0) <= 0 then clear_delivery_error(entry.job_id) end
  no_longer_unheard(id, entry.lane)
  close_entry(id, entry)
  emit('delivery', id, entry.job_id, 'removed')
end
