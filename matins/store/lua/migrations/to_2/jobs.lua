-- Each definition gets its defaults, and each job's hash what admission needs.
-- jobs: [{overlap?, needs?, owner?, made_by?}], empty for one that cannot be read. blobs: their definitions.
--@include migrating
return migrate_each(function(id, number)
  local job = arg.jobs[number]
  if not (job.overlap and read(K.job .. id, 'revision').revision) then return end
  redis.call('HSET', K.definitions, id, blob(number))
  write(K.job .. id, {overlap = job.overlap, needs = job.needs, owner = job.owner})
  local old = read(K.job .. id, 'hold', 'follows', 'state')
  if old.hold then redis.call('ZADD', K.holds, old.hold, id) end
  if old.follows and old.state == 'completed' then redis.call('HSET', K.job .. id, 'state', 'scheduled') end
  if job.owner then redis.call('SADD', K.owned .. job.owner, id) end
  if job.made_by then redis.pcall('HDEL', K.memory .. job.made_by, 'made:' .. id) end
end)
