-- Stores a chunk of a file; or with no number, notes that all of it is stored.
-- hash; number?. blobs: the chunk. Answers 1, or 0 if the file is no longer expected.
--@include unless_full

if not exists(K.file .. arg.hash) then return answer(0) end
if arg.number then
  redis.call('SET', K.file_chunk .. arg.hash .. ':' .. arg.number, blob(1))
else
  redis.call('HSET', K.file .. arg.hash, 'stored', 1)
end
return answer(1)
