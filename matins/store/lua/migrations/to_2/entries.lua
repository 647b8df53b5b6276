-- An undelivered entry gets its kind, and it and its lanes get today's names for their fields.
--@include migrating
--@include lanes_to_2
local KINDS = {['run.finished'] = 'result', ['run.message'] = 'message', ['delivery.dead'] = 'delivery_notice'}
return migrate_each(function(id)
  local entry = read(K.entry .. id, 'type', 'lane')
  if not (entry.type and entry.lane) then return end
  redis.call('HSET', K.entry .. id, 'kind', KINDS[entry.type] or 'notice')
  rename_fields(K.entry .. id, {gates = 'endpoints'})
  migrate_lane(entry.lane)
  migrate_lane(entry.lane .. '-notice')
end)
