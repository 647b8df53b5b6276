-- Gives a queued run to one worker, under a lease.
-- id; token; worker; lease; features: those that the worker has, each between spaces; queue and stamp, from the message; free: its other free slots.
-- Answers {the run's fields, its job's definition or '', its inputs as [{about or '', value}], whether jobs follow it, whether it is contained,
-- what it began with or ''};
-- or {a feature that the worker lacks, how often the run has been passed over}; or 0 if it is not this caller's to run.
--@batched
--@include unless_full
--@include admission
--@include crashes
local key = K.run .. arg.id
local run = read(
  key, 'state', 'token', 'queue', 'job_id', 'attempt', 'trigger', 'scheduled_for', 'jitter', 'input',
  'waits_out_holds', 'crashed', 'woken', 'has_journal', 'trial', 'tenant', 'task', 'turn', 'overdue', 'place'
)
local job = run.job_id and read(K.job .. run.job_id, 'group', 'needs', 'hold', 'overlap', 'crashes', 'priority')

local function lacking(job)
  for _, feature in ipairs(words(job.needs)) do
    if not string.find(arg.features, ' ' .. feature .. ' ', 1, true) then return feature end
  end
end

-- The run is offered again later, and ever more seldom, until a worker that has the feature happens to take it.
local function pass_over()
  local times = redis.call('HINCRBY', key, 'passes', 1)
  redis.call('ZADD', K.passed_over, now + math.min(50 * 2 ^ math.min(times, 10), 15000), arg.id)
  redis.call('PUBLISH', K.wake, '')
  return times
end

local takes_turns = redis.call('EXISTS', K.tenant_turns .. 'pool ' .. arg.queue, K.offers .. arg.queue) > 0

-- If not, it has gone back to wait in the store.
local function may_start()
  if not still_admitted(arg.id, run, job) then return false end
  job.queue = arg.queue
  if not (takes_turns and gives_way(arg.id, run, job, arg) or waits_for_limit(arg.id, run, job)) then return true end
  redis.call('HDEL', key, 'queue')
end

local function start()
  local places = take_places(arg.id, run, limits_of(run, job), arg.token)
  local fields = {state = 'running', token = arg.token, worker = arg.worker, places = places}
  if run.woken then  -- its attempt goes on
    fields.woken_at = now
    redis.call('HINCRBY', key, 'wakes', 1)
  else
    fields.started_at, fields.attempt = now, (tonumber(run.attempt) or 0) + 1
  end
  write(key, fields)
  -- A claim that is retried for long enough wins with the same token, so no earlier answer to it may stand.
  redis.call('HDEL', key, 'taken_from', 'finished_by', 'error', 'exit_code', 'failed_as', 'woken', 'place')
  redis.call('DEL', K.output .. arg.id)
  run.state, run.token = 'running', arg.token
  emit('run', arg.id, run.job_id, 'running')
  if run.trigger == 'schedule' and not run.attempt then observe(run.job_id, 'lateness', now - run.scheduled_for - (run.jitter or 0)) end
end

note_consumed(arg.queue, arg.stamp)
forget_message(arg.queue, arg.id)
local is_sent = run.state == 'queued' and run.queue == arg.queue
local feature = is_sent and lacking(job)
if is_sent and run.turn then close_offer(arg.id, arg.queue) end
if is_sent and not feature and may_start() then start() end
if takes_turns then
  redis.call('HSET', K.claimed_at, arg.queue, stamp)
  make_offers(arg.queue, arg.free)
end
local names, own = is_sent and limits_of(run, job) or {}, 'tenant ' .. (run.tenant or 'default')
if run.turn and names[#names] ~= own then names[#names + 1] = own end  -- a limit that was removed may have left its waitlist
for _, name in ipairs(names) do let_one_go(name) end
if feature then return answer({feature, pass_over()}) end
if run.state ~= 'running' or run.token ~= arg.token then return answer(0) end

redis.call('ZADD', K.leases, now + arg.lease, arg.id)
local definition = redis.call('HGET', K.definitions, run.job_id)
local inputs, parts = {}, run.input and words(read(K.shared .. run.input, 'parts').parts or run.input) or {}
for place, name in ipairs(parts) do inputs[place] = {read(K.shared .. name, 'about').about or '', shared(name)} end
local followed = redis.call('EXISTS', K.followers .. run.job_id)
local contained = is_contained(run, job) and 1 or 0
local began = run.has_journal and redis.call('HGET', K.step_values .. arg.id, '')
return answer({redis.call('HGETALL', key), definition or '', inputs, followed, contained, began or ''})
