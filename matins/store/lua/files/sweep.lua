-- Drops files that nothing holds.
-- deleted: objects that the caller has deleted from their bucket. Answers {how many were dropped, some objects to delete}.
--@no-replica-wait
--@include when_full
--@include files

for _, object in ipairs(arg.deleted) do redis.call('SREM', K.old_objects, object) end
local due = scored_until(K.unheld_files, now, 20)
for _, hash in ipairs(due) do drop_file(hash) end
return answer({#due, redis.call('SRANDMEMBER', K.old_objects, 100)})
