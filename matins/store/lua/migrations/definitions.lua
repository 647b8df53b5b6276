-- Reads the definitions of the jobs at a migration's position: up to `size`, and to about a megabyte.
--@include migrating
local definitions, bytes = {}, 0
for number, id in ipairs(redis.call('ZRANGE', arg.index, arg.offset, arg.offset + arg.size - 1)) do
  definitions[number] = redis.call('HGET', K.definitions, id) or ''
  bytes = bytes + #definitions[number]
  if bytes > 1e6 then break end
end
return answer(definitions)
