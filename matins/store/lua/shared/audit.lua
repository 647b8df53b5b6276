--@include tenants
-- Who did what. A script that is marked as audited is told its `actor`, and records a change in the step that makes it.
-- Each tenant's latest records are kept, and its requests for runs apart from the rest: no flood pushes out another's.

local function drop_audit_record(id)
  local record = read(K.audit_record .. id, 'job_id', 'tenant')
  redis.call('DEL', K.audit_record .. id)
  redis.call('ZREM', K.audit, id)
  if record.job_id then redis.call('ZREM', K.job_audit .. record.job_id, id) end
  if record.tenant then redis.call('ZREM', tenants_own(record.tenant, K.audit), id) end
end

local STARTS_A_RUN = {run = true, trial = true, trigger = true, enqueue = true, retry = true, reply = true}

-- fields: any of job_id, job_name, subject and changes (as JSON); or with no job, a tenant. actor?: in place of the caller.
local function audit(action, fields, actor)
  actor = actor or arg.actor
  local id = string.format('%.0f', redis.call('INCR', K.sequence))
  fields.at, fields.action, fields.actor, fields.via = stamp, action, actor.name, actor.via
  if fields.job_id == '' then fields.job_id = nil end
  if fields.job_id then
    fields.tenant, fields.job_name = tenant_of(fields.job_id), fields.job_name or read(K.job .. fields.job_id, 'name').name
    redis.call('ZADD', K.job_audit .. fields.job_id, id, id)
  end
  write(K.audit_record .. id, fields)
  redis.call('ZADD', K.audit, id, id)
  if fields.tenant then redis.call('ZADD', tenants_own(fields.tenant, K.audit), id, id) end
  local kept = K.kept_audit .. (fields.tenant or 'default') .. (STARTS_A_RUN[action] and ' runs' or '')
  for _ = 1, math.min(redis.call('RPUSH', kept, id) - (limit('keep_audit') or 10000), 5) do drop_audit_record(redis.call('LPOP', kept)) end
end

-- About a run, an entry or a question.
local function audit_of(action, prefix, id, changes)
  local record = read(prefix .. id, 'job_id', 'job_name')
  audit(action, {job_id = record.job_id, job_name = record.job_name, subject = id, changes = changes})
end
