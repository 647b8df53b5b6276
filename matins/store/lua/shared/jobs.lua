--@include events

-- `fields` are written along with it.
local function set_due(id, due, fields)
  fields = fields or {}
  fields.due = due and due.occurrence or nil
  if next(fields) then write(K.job .. id, fields) end
  if due then
    redis.call('ZADD', K.due, due.fire_at, id)
  else
    redis.call('HDEL', K.job .. id, 'due')
    redis.call('ZREM', K.due, id)
  end
end

local function set_name(id, old, new)
  if old then redis.call('ZREM', K.names, old .. '\n' .. id) end
  if new then
    redis.call('ZADD', K.names, 0, new .. '\n' .. id)
    redis.call('HSET', K.job .. id, 'name', new)
  else
    redis.call('HDEL', K.job .. id, 'name')
  end
end

-- A follower's runs are made inside a script, which reads no definition, so its hash says what that needs.
-- follows: {id, title?}, or nil.
local function set_follows(id, follows)
  local old = read(K.job .. id, 'follows').follows
  if old then
    redis.call('SREM', K.followers .. old, id)
    redis.call('HDEL', K.job .. id, 'follows', 'title')
  end
  if follows then
    redis.call('SADD', K.followers .. follows.id, id)
    write(K.job .. id, {follows = follows.id, title = follows.title})
  end
end

-- owner: the restricted caller that made it, or nil.
local function set_owner(id, owner)
  local old = read(K.job .. id, 'owner').owner
  if old then
    redis.call('SREM', K.owned .. old, id)
    redis.call('HDEL', K.job .. id, 'owner')
  end
  if owner then
    redis.call('SADD', K.owned .. owner, id)
    redis.call('HSET', K.job .. id, 'owner', owner)
  end
end
