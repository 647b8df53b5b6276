-- Stores new jobs. An id that exists is left as it is.
-- jobs: [{id, revision, definition, name?, queue, overlap, needs, group?, source?, owner?, request?, completed?, state,
-- max_skips?, stale_after?, due?, follows?, token?, namesakes?: the set of jobs that may share its name}]; most_owned?: how many jobs one owner,
-- and one token, may have. Answers 1; or with nothing stored, 0 if an owner has no room, -1 if a token has none, and -2
-- if a name is taken.
--@include unless_full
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
for _, job in ipairs(arg.jobs) do
  local prefix = job.namesakes and job.name .. '\n'
  for _, member in ipairs(prefix and redis.call('ZRANGEBYLEX', K.names, '[' .. prefix, '(' .. job.name .. '\11', 'LIMIT', 0, 20) or {}) do
    local id = string.sub(member, #prefix + 1)
    if id ~= job.id and not job.namesakes[id] then return answer(-2) end
  end
end
if not has_format() then return 'empty' end

note_time()
for _, job in ipairs(arg.jobs) do
  if store_job(job) then
    if job.stale_after then expect_success(job.id, job.stale_after, now) end
    redis.call('ZADD', K.jobs, redis.call('INCR', K.sequence), job.id)
    set_name(job.id, nil, job.name)
    set_due(job.id, job.due)
    if job.follows then set_follows(job.id, job.follows) end
    if job.owner then set_owner(job.id, job.owner) end
    if job.token then
      redis.call('SADD', K.token_jobs .. job.token, job.id)
      redis.call('HSET', K.job .. job.id, 'token', job.token)
    end
    emit('job', job.id, job.id, job.state)
  end
end
redis.call('PUBLISH', K.wake, '')
return answer(1)
