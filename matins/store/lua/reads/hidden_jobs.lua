-- Finds hidden jobs, which are in no index of names, among the first thousand.
-- text. Answers the ids of those whose definition holds it.
--@no-replica-wait

local ids = {}
for _, id in ipairs(redis.call('ZRANGE', K.hidden_jobs, 0, 999)) do
  if string.find(redis.call('HGET', K.definitions, id) or '', arg.text, 1, true) then ids[#ids + 1] = id end
end
return answer(ids)
