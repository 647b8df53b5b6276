-- Deletes dead entries that their owner does not want sent. Their runs keep the output.
-- ids. Answers those that were dead.
--@include entries
--@include outage_notices

local discarded = {}
for _, id in ipairs(arg.ids) do
  local entry = read(K.entry .. id, 'state', 'run_id', 'job_id', 'lane', 'body')
  if entry.state == 'dead' then
    redis.call('DEL', K.entry .. id)
    for _, index in ipairs({K.dead, K.entries, K.job_entries .. entry.job_id}) do redis.call('ZREM', index, id) end
    count_on_job(entry.job_id, 'dead', -1)
    if read(K.job .. entry.job_id, 'failed_entry').failed_entry == id then clear_delivery_error(entry.job_id) end
    no_longer_unheard(id, entry.lane)
    close_entry(id, entry)
    emit('delivery', id, entry.job_id, 'removed')
    discarded[#discarded + 1] = id
  end
end
return answer(discarded)
