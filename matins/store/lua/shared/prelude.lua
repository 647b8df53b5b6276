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

local server = redis
local redis = {pcall = server.pcall}

-- Notes something that went wrong with the store itself, for a beat to tell. A kind that goes on is told once.
local function note_mishap(kind, detail)
  local last = tonumber(string.match(redis.call('HGET', K.mishaps, kind) or '', '^%d+')) or 0
  if math.abs(now - last) > 3600 * 1000 then redis.call('HSET', K.untold, kind, detail) end
  redis.call('HSET', K.mishaps, kind, stamp .. ' ' .. detail)
end

-- As Redis's own, but a key of the wrong type is moved out of the way: a script that broke off would leave half a transition.
function redis.call(command, key, ...)
  local reply = server.pcall(command, key, ...)
  if type(reply) ~= 'table' or not reply.err then return reply end
  if string.find(tostring(reply.err), "^b?'?WRONGTYPE") then  -- fakeredis gives Python's bytes
    local aside = K.damaged .. string.sub(key, #K.broker + 1)
    server.call('RENAME', key, aside)
    server.call('EXPIRE', aside, 7 * 86400)
    note_mishap('damaged', key)
  end
  return server.call(command, key, ...)
end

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
