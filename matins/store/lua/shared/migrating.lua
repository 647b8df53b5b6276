--@any-format
--@no-replica-wait
--@include when_full
-- Starts every script of a migration. Any number of processes may call one, and only the first for a position does
-- its work. Nothing else writes meanwhile, so a place in an index stays true.
-- step; offset; index: the one that the step walks; size: how many of its members to take.
local position = read(K.migration, 'step', 'offset')
if tonumber(position.step) ~= arg.step or tonumber(position.offset) ~= arg.offset then return answer(0) end

local function migrate_each(migrate)
  local ids = redis.call('ZRANGE', arg.index, arg.offset, arg.offset + arg.size - 1)
  for number, id in ipairs(ids) do migrate(id, number) end
  write(K.migration, #ids == 0 and {step = arg.step + 1, offset = 0} or {offset = arg.offset + #ids})
  return answer(1)
end

local function rename_fields(key, names)
  for old, new in pairs(names) do
    local value = read(key, old)[old]
    if value then
      redis.call('HSET', key, new, value)
      redis.call('HDEL', key, old)
    end
  end
end
