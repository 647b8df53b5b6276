-- Queues what has waited long enough: lanes, retries, waiting and held runs, runs that a worker passed over, and those in waitlists.
-- limit. Answers {the milliseconds until more is due, or -1 if nothing waits; the runs whose retry must be dropped}.
--@no-replica-wait
--@include when_full
--@include lanes
--@include admission
for _, lane in ipairs(scored_until(K.turns, now, arg.limit)) do
  redis.call('ZREM', K.turns, lane)
  arrange_lane(lane)
end

local dropped = {}
for _, id in ipairs(scored_until(K.retries, now, arg.limit)) do
  local run = read(K.run .. id, 'state', 'job_id')
  if run.state ~= 'queued' then
    stop_waiting_for_retry(id, run.job_id or '')
  elseif not readmit(id) then
    dropped[#dropped + 1] = id
    redis.call('ZADD', K.retries, now + 5000, id)  -- for another beat, should the caller die
  end
end

for _, id in ipairs(scored_until(K.waiting, now, arg.limit)) do wake_run(id) end

local room = arg.limit
for _, job_id in ipairs(scored_until(K.holds, now, arg.limit)) do
  if room > 0 then room = room - release_held(job_id, room) end
end

for _, id in ipairs(scored_until(K.passed_over, now, arg.limit)) do
  redis.call('ZREM', K.passed_over, id)
  local run = read(K.run .. id, 'state', 'queue')
  if run.state == 'queued' and run.queue then dispatch_run(id) end
end

-- A rate has room again, or a limit was raised; or the run that a limit let go is of a pool with no free worker.
for _, list in ipairs(scored_until(K.waitlists, now, arg.limit)) do
  redis.call('ZREM', K.waitlists, list)
  local queue = string.match(list, '^pool (.*)')
  if queue then tend_pool(queue) else let_one_go(list, true) end
end

local soonest = math.huge
for _, waits in ipairs({K.turns, K.retries, K.waiting, K.holds, K.passed_over, K.waitlists}) do
  soonest = math.min(soonest, lowest_score(waits) or soonest)
end
return answer({soonest < math.huge and math.max(soonest - now, 0) or -1, dropped})
