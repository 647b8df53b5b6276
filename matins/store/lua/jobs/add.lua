-- Stores new jobs. An id that exists is left as it is.
-- jobs: [{id, revision, definition, name? or label?, title?, tags?, tenant?, priority?, changes, queue, overlap, needs, group?, source?,
-- owner?, request?, completed?, state, max_skips?, stale_after?, due?, follows?, token?, namesakes?: the set of jobs that may share its name}]; most_owned?: how many jobs one owner,
-- and one token, may have. Answers 1; or with nothing stored, 0 if an owner has no room, -1 if a token has none, -2
-- if a name is taken, and {the tenant} if a tenant has no room.
--@include unless_full
--@audited
--@include clock
--@include format
--@include jobs
--@include lapses
--@include new_jobs
local function is_full(key, id)
  return redis.call('SCARD', key) - redis.call('SISMEMBER', key, id) >= arg.most_owned
end

for _, job in ipairs(arg.most_owned and arg.jobs or {}) do
  if is_full(K.owned .. job.owner, job.id) then return answer(0) end
  if job.token and is_full(K.token_jobs .. job.token, job.id) then return answer(-1) end
end
local added = {}  -- by tenant
for _, job in ipairs(arg.jobs) do
  local tenant = job.tenant or 'default'
  if job.namesakes then
    local from, to = name_range(job.name, tenant)
    for _, member in ipairs(redis.call('ZRANGEBYLEX', K.names, from, to, 'LIMIT', 0, 20)) do
      local id = string.match(member, '%S+$')
      if id ~= job.id and not job.namesakes[id] then return answer(-2) end
    end
  end
  if rule_of('tenant ' .. tenant).max_jobs and not exists(K.job .. job.id) then added[tenant] = (added[tenant] or 0) + 1 end
end
for tenant, more in pairs(added) do
  if lacks_room(tenant ~= 'default' and tenant or nil, more) then return answer({tenant}) end
end
if not has_format() then return 'empty' end

note_time()
for _, job in ipairs(arg.jobs) do
  if store_job(job) then
    if job.stale_after then expect_success(job.id, job.stale_after, now) end
    local order = redis.call('INCR', K.sequence)
    add_to(K.jobs, job.id, order, job.id)
    list_job(job.id, job)
    set_due(job.id, job.due)
    if job.follows then set_follows(job.id, job.follows) end
    if job.owner then set_owner(job.id, job.owner) end
    if job.token then
      redis.call('SADD', K.token_jobs .. job.token, job.id)
      redis.call('HSET', K.job .. job.id, 'token', job.token)
    end
    add_to(K.jobs_in .. job.state, job.id, order, job.id)
    emit('job', job.id, job.id, job.state)
    audit('add', {job_id = job.id, job_name = job.title, changes = job.changes})
  end
end
redis.call('PUBLISH', K.wake, '')
return answer(1)
