-- Starts every script. ARGV holds a time that overrides Redis's clock (or ''), the named arguments
-- as JSON, then any binary values. A script ends with `return answer(value)`.
-- Nothing is encoded with cjson, which rounds long numbers and turns [] into {}.

local format, oldest_reader, frozen = unpack(redis.call('MGET', K.format, K.oldest_reader, K.frozen))
if frozen then return 'frozen' end
if format and tonumber(format) ~= FORMAT and not ANY_FORMAT then
  local later = (tonumber(format) or 0) > FORMAT
  if not (later and (tonumber(oldest_reader) or math.huge) <= FORMAT) then return format end
end

local now, micros = tonumber(ARGV[1]), 0
if not now then
  local time = redis.call('TIME')
  now, micros = time[1] * 1000 + math.floor(time[2] / 1000), time[2] % 1000
end

local stamp = string.format('%.0f', now)

local arg = cjson.decode(ARGV[2])
local messages = {}

local function blob(number) return ARGV[2 + number] end

local function answer(value) return {value or 0, messages} end

-- The named fields of a hash, as a table. A key of the wrong type reads as a missing one.
local function read(key, ...)
  local names, values, record = {...}, redis.pcall('HMGET', key, ...), {}
  for index = 1, #values do record[names[index]] = values[index] or nil end
  return record
end

local function write(key, fields)
  local flat, size = {}, 0
  for name, value in pairs(fields) do
    flat[size + 1], flat[size + 2], size = name, value, size + 2
  end
  redis.call('HSET', key, unpack(flat))
end

local function exists(key) return redis.call('EXISTS', key) == 1 end

local function words(text)
  local found = {}
  for word in string.gmatch(text or '', '%S+') do found[#found + 1] = word end
  return found
end

local function lowest_score(key)
  return tonumber(redis.call('ZRANGE', key, 0, 0, 'WITHSCORES')[2])
end

local function scored_until(key, score, most)
  return redis.call('ZRANGEBYSCORE', key, '-inf', score, 'LIMIT', 0, most)
end

-- As the roles wrote it, or nil if none has yet.
local limits = {}
local function limit(name)
  if limits[name] == nil then limits[name] = tonumber(redis.call('HGET', K.limits, name)) or false end
  return limits[name] or nil
end
