-- Gives each dead entry a fresh ladder in its old place, and has each waiting one's lane tried now.
-- ids; token. Answers the ids that were acted on.
--@include when_full
--@audited
--@include entries
--@include outage_notices

local acted = {}
for _, id in ipairs(arg.ids) do
  local key = K.entry .. id
  local entry = read(key, 'state', 'job_id', 'order', 'lane', 'endpoints', 'replayed_by', 'inbox')
  if entry.replayed_by == arg.token then
    acted[#acted + 1] = id
  elseif entry.state and entry.state ~= 'delivered' and entry.lane and not entry.inbox then
    redis.call('HSET', key, 'replayed_by', arg.token)
    audit_of('redeliver', K.entry, id)
    redis.call('HDEL', K.lane .. entry.lane, 'not_before')
    if entry.state == 'dead' then
      write(key, {state = 'pending', rung = 0, waits = 0})
      remove_from(K.dead, entry.job_id, id)
      count_on_job(entry.job_id, 'dead', -1)
      add_to(K.open, entry.job_id, entry.order, id)
      no_longer_unheard(id, entry.lane)
      join_lane(id, entry.order, entry.lane, entry.endpoints)
      emit('delivery', id, entry.job_id, 'pending')
    else
      redis.call('HSET', K.lane .. entry.lane, 'flush', 1)
      arrange_lane(entry.lane)
    end
    acted[#acted + 1] = id
  end
end
return answer(acted)
