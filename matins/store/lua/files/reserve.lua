-- Makes room for a file, and keeps it for a while, until a run holds it.
-- hash; size; either chunks and most: the cap on all files in the store; or object: where it would go in a bucket.
-- Answers {'stored'}; {'wanted', the object to write or ''}; or {'full'}.
--@include unless_full
--@include files

local key = K.file .. arg.hash
local file = read(key, 'size', 'stored', 'object', 'holders')
if not file.size then
  if arg.chunks then
    for _, hash in ipairs(scored_until(K.unheld_files, now, 20)) do drop_file(hash) end
    if (tonumber(redis.call('GET', K.file_bytes)) or 0) + arg.size > arg.most then return answer({'full'}) end
    redis.call('INCRBY', K.file_bytes, arg.size)
  end
  file.object = arg.object
  write(key, {size = arg.size, chunks = arg.chunks, object = arg.object})
end
local wanted_until = now + 3600 * 1000 + math.floor(arg.size / 500)  -- time for a slow upload
redis.call('HINCRBY', key, 'wanted', 1)
redis.call('HSET', key, 'wanted_until', wanted_until)
if (tonumber(file.holders) or 0) <= 0 then redis.call('ZADD', K.unheld_files, wanted_until, arg.hash) end
return answer(file.stored and {'stored'} or {'wanted', file.object or ''})
