--@include tenants
-- False if its id is taken.
local function store_job(job)
  if redis.call('HSETNX', K.definitions, job.id, job.definition) == 0 then return false end
  write(K.job .. job.id, {
    revision = job.revision, state = job.state, queue = job.queue, overlap = job.overlap, needs = job.needs,
    group = job.group, source = job.source, request = job.request, completed = job.completed, created_at = now,
    max_skips = job.max_skips, priority = job.priority,
  })
  if job.tenant or tenant_of(job.id) then set_tenant(job.id, job.tenant) end
  return true
end
