-- The names of the live roles that could not read a store of this release.
local function earlier_roles()
  local found = {}
  for _, name in ipairs(redis.call('ZRANGEBYSCORE', K.roles, '(' .. stamp, '+inf', 'LIMIT', 0, 1000)) do
    local role = redis.call('HGET', K.role_details, name)
    if role and (tonumber(string.match(role, '"format":(%d+)')) or 1) < OLDEST_READER then found[#found + 1] = name end
  end
  return found
end

local function write_format() redis.call('MSET', K.format, FORMAT, K.oldest_reader, OLDEST_READER) end

-- The first record gives an empty store its format. False if that would lock out roles that are using it.
local function has_format()
  if format then return true end
  if #earlier_roles() > 0 then return false end
  write_format()
  return true
end
