-- Stores new jobs. An id that exists is left as it is.
-- jobs: [{id, revision, definition, name?, queue, group?, source?, request?, completed?, state, due?, follows?}]
--@include jobs

if not format then redis.call('SET', K.format, FORMAT) end
for _, job in ipairs(arg.jobs) do
  if redis.call('HSETNX', K.definitions, job.id, job.definition) == 1 then
    write(K.job .. job.id, {
      revision = job.revision, state = job.state, queue = job.queue, group = job.group, source = job.source,
      request = job.request, completed = job.completed, created_at = now,
    })
    redis.call('ZADD', K.jobs, redis.call('INCR', K.sequence), job.id)
    set_name(job.id, nil, job.name)
    set_due(job.id, job.due)
    if job.follows then set_follows(job.id, job.follows) end
    emit('job', job.id, job.id, job.state)
  end
end
redis.call('PUBLISH', K.wake, '')
return answer()
