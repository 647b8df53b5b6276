-- A large value that several records need is stored once, and goes when the last of them lets go of it.

-- Returns `name`, for the record to keep.
local function share(name, value)
  if redis.call('HINCRBY', K.shared .. name, 'holders', 1) == 1 then redis.call('HSET', K.shared .. name, 'value', value) end
  return name
end

local function shared(name) return name and redis.call('HGET', K.shared .. name, 'value') or '' end

local function unshare(name)
  if name and redis.call('HINCRBY', K.shared .. name, 'holders', -1) <= 0 then redis.call('DEL', K.shared .. name) end
end
