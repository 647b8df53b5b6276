-- Carries an edit to part of a job's history: into the indexes of its new tenant, and for queued runs, to its new pool, groups
-- or priority. `moving` has its old tenant, and how far this has come. Answers 1 if there may be more, of this job or another.
--@include when_full
--@include runs

local job_id, progress = unpack(redis.call('HRANDFIELD', K.moving, 1, 'WITHVALUES'))
if not job_id then return answer(0) end
local old, after = unpack(words(progress))
local from, to = old ~= 'default' and old or nil, tenant_of(job_id)

local function move(keys, id)
  for _, key in ipairs(keys) do move_between(from, to, key, id) end
end

local rows = redis.call('ZRANGEBYSCORE', K.job_history .. job_id, '(' .. after, '+inf', 'WITHSCORES', 'LIMIT', 0, RUNS_AT_ONCE)
for place = 1, #rows, 2 do
  local id = rows[place]
  local run = read(K.run .. id, 'job_id', 'entries', 'questions', 'state', 'queue', 'waitlist', 'tenant')
  move({K.history, K.failures, K.waiting, K.limited}, id)
  for _, entry in ipairs(words(run.entries)) do move({K.entries, K.open, K.dead, K.inbox}, entry) end
  for _, question in ipairs(words(run.questions)) do move({K.questions, K.open_questions}, question) end
  local is_on_its_way = run.state == 'queued' and (run.queue or run.waitlist)
  if is_on_its_way and run.tenant ~= to then withdraw(id) end
  if to and run.job_id then redis.call('HSET', K.run .. id, 'tenant', to) else redis.call('HDEL', K.run .. id, 'tenant') end
  if is_on_its_way then dispatch_run(id) end
end
if #rows > 0 then
  redis.call('HSET', K.moving, job_id, old .. ' ' .. rows[#rows])
else
  for _, name in ipairs(redis.call('ZRANGE', K.job_closed .. job_id, 0, -1)) do move({K.closed}, name) end
  redis.call('HDEL', K.moving, job_id)
end
return answer(1)
