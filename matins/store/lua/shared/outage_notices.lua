--@include lanes

-- The promise outlasts the ladder. While a lane has entries that died of an outage, it has one notice that
-- names them. The notice has a lane of its own, so it blocks nothing; its text is written as it is sent.

local NOTICE_EVERY = 3600 * 1000

local function notice_of(lane) return lane .. '-notice' end

local function schedule_notice(lane, at)
  local notice = notice_of(lane)
  redis.call('ZADD', K.lane_turns .. notice, at, notice)
  arrange_lane(notice)
end

local function now_unheard(id, lane, endpoints)
  local notice = notice_of(lane)
  redis.call('ZADD', K.unheard .. lane, redis.call('INCR', K.sequence), id)
  if redis.call('ZADD', K.lane_entries .. notice, 0, notice) == 1 then
    write(K.entry .. notice, {outage_of = lane, state = 'pending'})
    write(K.lane .. notice, {endpoints = endpoints, parent = lane})
    schedule_notice(lane, now + NOTICE_EVERY)
  end
end

local function withdraw_notice(lane)
  local notice = notice_of(lane)
  -- One that is being sent is withdrawn when it settles.
  if exists(K.unheard .. lane) or read(K.lane .. notice, 'token').token then return end
  redis.call('DEL', K.entry .. notice)
  leave_lane(notice, notice)
  arrange_lane(notice)
end

local function no_longer_unheard(id, lane)
  if redis.call('ZREM', K.unheard .. lane, id) == 1 then withdraw_notice(lane) end
end

-- The lane has just delivered something, so its notice need not wait for the hour.
local function hasten_notice(lane)
  if exists(K.unheard .. lane) then schedule_notice(lane, now) end
end

local function settle_notice(lane, sent, covers, wait)
  local notice = notice_of(lane)
  if sent and covers ~= '' then redis.call('ZREM', K.unheard .. lane, unpack(words(covers))) end
  redis.call('HDEL', K.entry .. notice, 'parts')
  redis.call('HDEL', K.lane .. notice, 'flush')
  redis.call('ZADD', K.lane_turns .. notice, sent and now or now + (wait or NOTICE_EVERY), notice)
  redis.call('HDEL', K.lane .. notice, 'token')
  withdraw_notice(lane)
  release_lane(notice)
end
