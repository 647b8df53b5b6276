-- Creates the entries that tell of a mishap, unless another beat has, or there is later news of it.
-- name; detail: as it was read; entries: as create_entry takes them, with their messages as blobs. Answers 1 or 0.
--@include when_full
--@include entries

if redis.call('HGET', K.untold, arg.name) ~= arg.detail then return answer(0) end
redis.call('HDEL', K.untold, arg.name)
for _, entry in ipairs(arg.entries) do create_entry('', entry) end
return answer(1)
