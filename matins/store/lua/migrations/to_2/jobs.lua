-- Each definition gets its defaults, and each job's hash what admission needs. It is listed by its state.
-- jobs: [{overlap?, label?, needs?, owner?, made_by?}], empty for one that cannot be read. blobs: their definitions.
--@include migrating
return migrate_each(function(id, number)
  local job, old = arg.jobs[number], read(K.job .. id, 'revision', 'hold', 'follows', 'state', 'name')
  if job.overlap and old.follows and old.state == 'completed' then old.state = 'scheduled' end
  if old.state then redis.call('ZADD', K.jobs_in .. old.state, redis.call('ZSCORE', K.jobs, id), id) end
  if not (job.overlap and old.revision) then return end
  redis.call('HSET', K.definitions, id, blob(number))
  write(K.job .. id, {overlap = job.overlap, needs = job.needs, owner = job.owner, state = old.state})
  if not old.name then
    redis.call('HSET', K.job .. id, 'label', job.label)
    redis.call('ZADD', K.names, 0, '\t' .. job.label .. '\n' .. id)
  end
  if old.hold then redis.call('ZADD', K.holds, old.hold, id) end
  if job.owner then redis.call('SADD', K.owned .. job.owner, id) end
  if job.made_by then redis.pcall('HDEL', K.memory .. job.made_by, 'made:' .. id) end
end)
