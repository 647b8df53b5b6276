-- A rate limit's key holds the time at which it would be fully rested (the generic cell rate algorithm), and when that was
-- written: under a clock that has since gone back, it means nothing.

local function rested_at(pace)
  local at, written = unpack(words(redis.call('GET', K.pace .. pace.key)))
  return (tonumber(written) or 0) <= now and math.max(tonumber(at) or 0, now) or now
end

local function set_rested_at(pace, at)
  redis.call('SET', K.pace .. pace.key, string.format('%.0f ', at) .. stamp, 'PX', at - now)
end
