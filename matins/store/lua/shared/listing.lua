--@include events
--@include limits
-- The indexes by which a job is found: its name, its tags, its state and its tenant.

local JOB_STATES = {'scheduled', 'paused', 'completed'}

-- The job is now in this state, or 'removed'.
local function note_state(id, state)
  local order = redis.call('ZSCORE', K.jobs, id)
  for _, each in ipairs(JOB_STATES) do
    if each ~= state then remove_from(K.jobs_in .. each, id, id) elseif order then add_to(K.jobs_in .. each, id, order, id) end
  end
  emit('job', id, id, state)
end

-- A member of `names` ends in the job's id; for a tenant's job, after a tilde and the tenant, so that it sorts after the
-- default tenant's. A job with no name has its label there, after a tab, so that a search finds it and no name does.
local function name_member(id, job)
  local tenant = tenant_of(id)
  return (job.name or '\t' .. (job.label or '')) .. '\n' .. (tenant and '~' .. tenant .. ' ' or '') .. id
end

-- The range of `names` that has the jobs of one name: of one tenant, or with none given, of all.
local function name_range(name, tenant)
  if not tenant then return '[' .. name .. '\n', '(' .. name .. '\11' end
  if tenant == 'default' then return '[' .. name .. '\n', '(' .. name .. '\n~' end
  return '[' .. name .. '\n~' .. tenant .. ' ', '(' .. name .. '\n~' .. tenant .. '!'
end

-- job: its name or label, and its tags.
local function list_job(id, job)
  redis.call('ZADD', K.names, 0, name_member(id, job))
  write(K.job .. id, {name = job.name, label = not job.name and (job.label or '') or nil, tags = job.tags})
  for _, tag in ipairs(words(job.tags)) do redis.call('ZADD', K.tagged .. tag, redis.call('ZSCORE', K.jobs, id) or 0, id) end
  if tenant_of(id) then redis.call('ZADD', K.tenants, 0, tenant_of(id)) end
end

local function unlist_job(id)
  local job = read(K.job .. id, 'name', 'label', 'tags')
  redis.call('ZREM', K.names, name_member(id, job))
  redis.call('HDEL', K.job .. id, 'name', 'label', 'tags')
  for _, tag in ipairs(words(job.tags)) do redis.call('ZREM', K.tagged .. tag, id) end
end

local function forget_if_empty(tenant)
  if tenant and not exists(tenants_own(tenant, K.jobs)) then redis.call('ZREM', K.tenants, tenant) end
end

-- Whether the tenant may not have this many more jobs. The default tenant's are those of no other.
local function lacks_room(tenant, more)
  local most = rule_of('tenant ' .. (tenant or 'default')).max_jobs
  if not most then return false end
  local has = redis.call('ZCARD', tenant and tenants_own(tenant, K.jobs) or K.jobs)
  for _, other in ipairs(tenant and {} or redis.call('ZRANGE', K.tenants, 0, -1)) do has = has - redis.call('ZCARD', tenants_own(other, K.jobs)) end
  return has + more > most
end
