-- The store remembers the latest time by which anything was planned, so that it notices its clock going back.

local TOLERATED_STEP = 30 * 1000  -- a smaller one delays things by no more than that

-- Answers the latest time that the store has seen. A beat does what a step back calls for; but whether a role is alive
-- must be right even if no beat is.
local function notice_step_back()
  local latest = tonumber(redis.call('GET', K.clock)) or 0
  if latest - now <= TOLERATED_STEP then return latest end
  redis.call('DEL', K.clock)  -- as in `when_full`
  redis.call('MSET', K.clock, stamp, K.stepped_back, stamp)
  for _, name in ipairs(redis.call('ZRANGE', K.roles, 0, -1)) do redis.call('ZINCRBY', K.roles, now - latest, name) end
  note_mishap('clock', string.format('%.0f', latest - now))
  return now
end

local function note_time()
  if now - notice_step_back() >= 1000 then redis.call('SET', K.clock, stamp) end
end
