--@include queues
--@include limits
--@include waitlists
-- Gets a run that may start to a worker.
--
-- A run with no tenant, priority or limit is plain: its message goes to the back of the broker's queue. Any other waits in
-- the store, since that queue cannot be reordered. When its turn comes and its limits have room, it is offered: its message
-- goes to the front. One offer is out at a time, or as many as a worker says that it has slots free.

local MOST_OFFERS, LOST_AFTER = 32, 1000
local moves_left = 200  -- from one waitlist to another, in this script

local function is_plain(run, job) return not (run.tenant or job.priority) and #limits_of(run, job) == 0 end

-- The run, and its job with the queue that serves it.
local function run_to_dispatch(id)
  local run = read(K.run .. id, 'job_id', 'job_name', 'queue', 'attempt', 'woken', 'tenant', 'task', 'waitlist', 'place', 'turn')
  local job = run.job_id and read(K.job .. run.job_id, 'queue', 'group', 'priority') or {}
  job.queue = job.queue or run.queue or 'runs'
  return run, job
end

-- True if one of its limits is full, and it now waits for that. queue?: as for why_full.
local function waits_for_limit(id, run, job, queue)
  for _, name in ipairs(limits_of(run, job)) do
    local reason, until_when = why_full(name, queue)
    if reason then
      join_waitlist(name, id, run, job.priority, reason)
      look_at_waitlist(name, until_when)
      return true
    end
  end
end

local function wait_for_turn(id, run, job, since)
  join_waitlist('pool ' .. job.queue, id, run, job.priority, 'turn', since)
  look_at_waitlist('pool ' .. job.queue)
end

-- When the oldest plain message was sent, if any waits. The default tenant then takes part in the round.
local function note_plain(queue)
  local offers = redis.call('HLEN', K.offers .. queue)
  local sent = redis.call('ZCARD', K.published .. queue) > offers and redis.call('ZRANGE', K.published .. queue, 0, offers, 'WITHSCORES') or {}
  for place = 1, #sent, 2 do
    if redis.call('HEXISTS', K.offers .. queue, sent[place]) == 0 then
      if has_waitlist('pool ' .. queue) then join_round('pool ' .. queue, 'default') end
      return tonumber(sent[place + 1])
    end
  end
end

-- Takes the chosen run out of its list. Answers it and its job, unless its record is gone.
local function take_chosen(list, choice)
  local run, job = run_to_dispatch(choice.id)
  run.waitlist, run.tenant = list, choice.tenant ~= 'default' and choice.tenant or nil
  leave_waitlist(choice.id, run)
  if run.job_id then return run, job end
end

local function offer(id, run, job, choice)
  run.turn = choice.turn
  write(K.run .. id, {queue = job.queue, turn = choice.turn, offered_at = now, overdue = choice.overdue and 1 or nil})
  redis.call('HSET', K.offers .. job.queue, id, '\n' .. table.concat(limits_of(run, job), '\n') .. '\n')
  dispatch_as(job.queue, id, run)
end

-- free?: how many slots a worker of that queue has free.
local function make_offers(queue, free)
  local list, wanted = 'pool ' .. queue, math.min(math.max(free or 1, 1), MOST_OFFERS) - redis.call('HLEN', K.offers .. queue)
  local plain_since = wanted > 0 and note_plain(queue)
  while wanted > 0 do
    local choice = whose_turn(list, plain_since)
    if not choice or choice.id == PLAIN then return end  -- that turn is spent when a worker claims one
    if moves_left == 0 then return look_at_waitlist(list, now) end
    local run, job = take_chosen(list, choice)
    if run and job.queue ~= queue then
      wait_for_turn(choice.id, run, job)
    elseif run and not waits_for_limit(choice.id, run, job, queue) then
      spend_turn(list, choice.tenant, choice)
      offer(choice.id, run, job, choice)
      wanted, moves_left = wanted - 1, moves_left + 1
    end
    moves_left = moves_left - 1
  end
end

-- The limit may have room, so its next run goes on to wait for its turn. That run's claim lets the one after it go.
-- A beat disregards the offers, which may wait in a pool that has no free worker, and must not block other pools for long.
local function let_one_go(name, by_beat)
  while has_waitlist(name) do
    local choice = whose_turn(name)
    if not choice then return end
    if moves_left == 0 then return look_at_waitlist(name, now) end
    local _, job = run_to_dispatch(choice.id)
    local reason, until_when = why_full(name, not by_beat and job.queue)
    look_at_waitlist(name, until_when)
    if reason then return end
    spend_turn(name, choice.tenant, choice)
    local run = take_chosen(name, choice)
    if run and not waits_for_limit(choice.id, run, job) then
      wait_for_turn(choice.id, run, job)
      return make_offers(job.queue)
    end
    moves_left = moves_left - 1
  end
end

local function close_offer(id, queue)
  redis.call('HDEL', K.offers .. queue, id)
  redis.call('HDEL', K.run .. id, 'turn', 'offered_at', 'overdue')
end

-- A queued run is no longer on its way. If a limit had let it go, that lets another go.
local function withdraw(id)
  local run, job = run_to_dispatch(id)
  local was_let_go = run.turn or string.find(run.waitlist or '', '^pool ')
  if run.waitlist then leave_waitlist(id, run) end
  if run.queue then forget_message(run.queue, id) end
  if run.turn then close_offer(id, run.queue) end
  redis.call('HDEL', K.run .. id, 'queue', 'place')
  if run.turn then make_offers(run.queue) end
  for _, name in ipairs(was_let_go and limits_of(run, job) or {}) do let_one_go(name) end
end

-- Sends a queued run on its way, or sends it anew. It has a `queue` only while the broker has its message, or a worker has it.
local function dispatch_run(id)
  local run, job = run_to_dispatch(id)
  if run.waitlist or run.turn then withdraw(id) elseif run.queue then forget_message(run.queue, id) end
  run.turn = nil
  if is_plain(run, job) then
    redis.call('HSET', K.run .. id, 'queue', job.queue)
    return dispatch_as(job.queue, id, run)
  end
  redis.call('HDEL', K.run .. id, 'queue')
  if run.attempt and not run.woken then run.place = 0 end  -- it has waited its turn once already
  if waits_for_limit(id, run, job) then return end
  for _, name in ipairs(limits_of(run, job)) do
    if has_waitlist(name) then  -- others came before it
      join_waitlist(name, id, run, job.priority, rule_of(name).concurrency and string.match(name, '%S+') or 'rate')
      return let_one_go(name)
    end
  end
  wait_for_turn(id, run, job)
  make_offers(job.queue)
end

-- Whether a run with a better right has come since this one was sent: a higher priority of its own tenant; or for a
-- worker's last slot, a newcomer. If so, it goes back to wait. message: its queue, stamp, and the worker's `free` slots.
local function gives_way(id, run, job, message)
  local list, tenant = 'pool ' .. message.queue, run.tenant or 'default'
  local plain_since = note_plain(message.queue)
  local rival = next_of(list, tenant, run.turn and plain_since or not run.turn and message.stamp or nil)
  local outranked = rival and not run.overdue and rival.band < (BANDS[job.priority] or BANDS.normal)
  if not (run.turn or outranked) then
    local is_owed = rival and rival.overdue and rival.id ~= PLAIN  -- that turn is still to come
    return not is_owed and spend_turn(list, tenant, rival or {})
  end
  if not outranked then
    local first = message.free == 0 and tonumber(run.turn) >= 0 and whose_turn(list, plain_since)
    if not (first and first.tenant ~= tenant and tonumber(first.turn) < 0) then return false end
  end
  if run.turn then redis.call('ZADD', K.tenant_turns .. list, run.turn, tenant) end
  wait_for_turn(id, run, job, not run.turn and message.stamp > 0 and message.stamp or nil)
  return true
end

-- An offer is at the front of its queue. So if workers have taken another message since, and left it, it has been lost.
local function offer_again(queue)
  local claimed_at = tonumber(redis.call('HGET', K.claimed_at, queue)) or 0
  for _, id in ipairs(redis.call('HKEYS', K.offers .. queue)) do
    local run = read(K.run .. id, 'job_id', 'job_name', 'turn', 'offered_at')
    if not run.turn then
      redis.call('HDEL', K.offers .. queue, id)
    elseif claimed_at > tonumber(run.offered_at) and math.abs(now - run.offered_at) > LOST_AFTER then
      redis.call('HSET', K.run .. id, 'offered_at', now)
      dispatch_as(queue, id, run)
    end
  end
end

local function tend_pool(queue)
  offer_again(queue)
  make_offers(queue)
  if redis.call('EXISTS', K.tenant_turns .. 'pool ' .. queue, K.offers .. queue) > 0 then
    look_at_waitlist('pool ' .. queue)
  else
    redis.call('HDEL', K.claimed_at, queue)
  end
end

-- An attempt is over, and gives up all that it had.
local function release_run(id)
  local places = read(K.run .. id, 'places').places
  if places then redis.call('HDEL', K.run .. id, 'places') end
  local names = lines_of(places or 'tenant default')
  for _, name in ipairs(names) do redis.call('SREM', K.places .. name, id) end
  for _, name in ipairs(names) do let_one_go(name) end
  redis.call('ZREM', K.leases, id)
  redis.call('SREM', K.cancelling, id)
  redis.call('DEL', K.live_output .. id, K.live_stderr .. id, K.live_transcript .. id)
end
