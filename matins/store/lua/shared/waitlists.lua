-- A waitlist has the queued runs that wait for one thing: 'pool QUEUE', 'group NAME' or 'tenant NAME'. Tenants take turns
-- in it, and a tenant's own runs go by priority and then in order.
--
-- The turns are those of FQ-CoDel. A tenant that had nothing waiting is a newcomer, with a negative score, and goes before
-- the others. Once served it stays in the round until its next turn finds it empty, so it cannot be new again and again.

local BANDS, BAND = {high = 0, normal = 1, low = 2}, 1e14
local PLAIN = 'plain'  -- in place of a run's id: the default tenant's messages that went straight to the broker
local MOST_PASSES, LONGEST_PASSED = 10, 30 * 1000  -- after both, a lower priority gets one turn

local function waiting_in(list, tenant) return K.waitlist .. tenant .. ' ' .. list end

local function has_waitlist(list) return exists(K.tenant_turns .. list) end

-- Has a beat look at the list: at a given time, or else at the next whole second, which all lists then share.
local function look_at_waitlist(list, at)
  local changed = redis.call('ZADD', K.waitlists, 'LT', 'CH', at or now - now % 1000 + 1000, list) == 1
  if changed and at then redis.call('PUBLISH', K.wake, '') end
end

local function join_round(list, tenant)
  if redis.call('ZSCORE', K.tenant_turns .. list, tenant) then return end
  redis.call('ZADD', K.tenant_turns .. list, redis.call('INCR', K.sequence) - BAND, tenant)
end

-- The tenant's next run, as {id, band}, or nil. `passes`: lower ones wait. `overdue`: it is one of those.
-- plain_since?: when the oldest of its plain messages was sent.
local function next_of(list, tenant, plain_since)
  local heads = {}
  for band = 0, 2 do
    local id = redis.call('ZRANGEBYSCORE', waiting_in(list, tenant), band * BAND, (band + 1) * BAND - 1, 'LIMIT', 0, 1)[1]
    if plain_since and band == BANDS.normal and tenant == 'default' then
      if not id or plain_since < (tonumber(redis.call('ZSCORE', K.ready .. string.sub(list, 6), id)) or 0) then id = PLAIN end
    end
    if id then heads[#heads + 1] = {id = id, band = band} end
  end
  if #heads < 2 then return heads[1] end
  local times, since, granted = unpack(words(redis.call('HGET', K.passes .. list, tenant) or '0 ' .. stamp .. ' 0'))
  local overdue = tonumber(times) >= MOST_PASSES and math.abs(now - since) >= LONGEST_PASSED
  local choice = heads[overdue and 2 + granted % (#heads - 1) or 1]
  choice.overdue = overdue
  choice.passes = overdue and '0 ' .. stamp .. ' ' .. (granted + 1) % 2 or table.concat({math.min(times + 1, MOST_PASSES), since, granted}, ' ')
  return choice
end

-- As next_of, for the tenant whose turn it is, and with that `tenant` and its `turn`.
local function whose_turn(list, plain_since)
  local round = K.tenant_turns .. list
  for _ = 1, 200 do
    local tenant, turn = unpack(redis.call('ZRANGE', round, 0, 0, 'WITHSCORES'))
    if not tenant then return nil end
    local choice = next_of(list, tenant, plain_since)
    local is_alone = choice and choice.id == PLAIN and not choice.passes and redis.call('ZCARD', round) == 1
    if choice and not (is_alone and not exists(waiting_in(list, tenant))) then
      choice.tenant, choice.turn = tenant, turn
      return choice
    end
    redis.call('ZREM', round, tenant)
    redis.call('HDEL', K.passes .. list, tenant)
  end
  look_at_waitlist(list, now)
end

local function spend_turn(list, tenant, choice)
  if redis.call('ZADD', K.tenant_turns .. list, 'XX', 'CH', redis.call('INCR', K.sequence), tenant) == 1 and choice.passes then
    redis.call('HSET', K.passes .. list, tenant, choice.passes)
  else
    redis.call('HDEL', K.passes .. list, tenant)
  end
end

-- run: its job_id, tenant and place. It keeps that place from one list to the next. reason: what it is said to wait for.
local function join_waitlist(list, id, run, priority, reason, since)
  local tenant, queue = run.tenant or 'default', string.match(list, '^pool (.*)')
  run.place = run.place or redis.call('INCR', K.sequence)
  redis.call('ZADD', waiting_in(list, tenant), (BANDS[priority] or BANDS.normal) * BAND + run.place, id)
  if queue then redis.call('ZADD', K.ready .. queue, since or now, id) else add_to(K.limited, run.job_id, now, id) end
  write(K.run .. id, {waitlist = list, place = run.place, waiting_for = reason})
  join_round(list, tenant)
end

-- run: its job_id, tenant and waitlist.
local function leave_waitlist(id, run)
  local queue = string.match(run.waitlist, '^pool (.*)')
  redis.call('ZREM', waiting_in(run.waitlist, run.tenant or 'default'), id)
  if queue then redis.call('ZREM', K.ready .. queue, id) else remove_from(K.limited, run.job_id, id) end
  redis.call('HDEL', K.run .. id, 'waitlist', 'waiting_for')
  run.waitlist = nil
end
