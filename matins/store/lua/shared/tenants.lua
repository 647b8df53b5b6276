-- A record belongs to its job's tenant. Each tenant but the default one has its own copy of the indexes and totals that
-- store/keys.py lists as `_BY_TENANT`, so that what its pages cost does not grow with what the others have.

local has_tenants, known_tenants = nil, {}

-- Nil for the default tenant.
local function tenant_of(job_id)
  if has_tenants == nil then has_tenants = exists(K.job_tenants) end
  if not (has_tenants and job_id) then return nil end
  if known_tenants[job_id] == nil then known_tenants[job_id] = redis.call('HGET', K.job_tenants, job_id) end
  return known_tenants[job_id] or nil
end

local function set_tenant(job_id, tenant)
  if tenant then redis.call('HSET', K.job_tenants, job_id, tenant) else redis.call('HDEL', K.job_tenants, job_id) end
  has_tenants, known_tenants[job_id] = tenant and true or has_tenants, tenant or false
end

-- A removed job's tenant is remembered for as long as it has a run.
local function forget_tenant_if_gone(job_id)
  if tenant_of(job_id) and redis.call('EXISTS', K.job .. job_id, K.job_history .. job_id) == 0 then set_tenant(job_id, nil) end
end

local function tenants_own(tenant, key) return K.tenant .. tenant .. ':' .. string.sub(key, #K.broker + 1) end

local function add_to(key, job_id, score, id)
  redis.call('ZADD', key, score, id)
  local tenant = tenant_of(job_id)
  if tenant then redis.call('ZADD', tenants_own(tenant, key), score, id) end
end

-- True if it was there.
local function remove_from(key, job_id, id)
  local tenant = tenant_of(job_id)
  if tenant then redis.call('ZREM', tenants_own(tenant, key), id) end
  return redis.call('ZREM', key, id) == 1
end

-- Either tenant may be nil.
local function move_between(from, to, key, id)
  if from then redis.call('ZREM', tenants_own(from, key), id) end
  local score = to and redis.call('ZSCORE', key, id)
  if score then redis.call('ZADD', tenants_own(to, key), score, id) end
end
