--@include files

-- A large value that several records need is stored once, and goes when the last of them lets go of it.
-- What a leader hands on also has `about`, as JSON, and holds `files`. What several hand on together holds their `parts`.

-- Returns `name`, for the record to keep.
local function share(name, value)
  if redis.call('HINCRBY', K.shared .. name, 'holders', 1) == 1 then redis.call('HSET', K.shared .. name, 'value', value) end
  return name
end

local function shared(name) return name and redis.call('HGET', K.shared .. name, 'value') or '' end

local function unshare(name)
  if not name or redis.call('HINCRBY', K.shared .. name, 'holders', -1) > 0 then return end
  local held = read(K.shared .. name, 'files', 'parts')
  redis.call('DEL', K.shared .. name)
  release_files(held.files)
  for _, part in ipairs(words(held.parts)) do unshare(part) end
end
