-- hashes: separated by spaces.
local function hold_files(hashes)
  for _, hash in ipairs(words(hashes)) do
    if exists(K.file .. hash) then redis.call('HINCRBY', K.file .. hash, 'holders', 1) end
    redis.call('ZREM', K.unheld_files, hash)
  end
end

local function release_files(hashes)
  for _, hash in ipairs(words(hashes)) do
    if exists(K.file .. hash) and redis.call('HINCRBY', K.file .. hash, 'holders', -1) <= 0 then
      redis.call('ZADD', K.unheld_files, read(K.file .. hash, 'wanted_until').wanted_until or now, hash)
    end
  end
end

-- For the record that a worker has stored them for, so they need no longer be kept for that.
local function take_files(hashes)
  hold_files(hashes)
  for _, hash in ipairs(words(hashes)) do
    if exists(K.file .. hash) and redis.call('HINCRBY', K.file .. hash, 'wanted', -1) <= 0 then
      redis.call('HDEL', K.file .. hash, 'wanted', 'wanted_until')
    end
  end
end

local function drop_file(hash)
  local file = read(K.file .. hash, 'size', 'chunks', 'object')
  if file.object then redis.call('SADD', K.old_objects, file.object) elseif file.size then redis.call('DECRBY', K.file_bytes, file.size) end
  for number = 0, (tonumber(file.chunks) or 0) - 1 do redis.call('UNLINK', K.file_chunk .. hash .. ':' .. number) end
  redis.call('DEL', K.file .. hash)
  redis.call('ZREM', K.unheld_files, hash)
end
