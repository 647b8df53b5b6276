-- Notes, before it happens, that a running agent does something that a re-run would do again.
-- id; token; entries: any messages that it sends, as create_entry takes them.
-- Answers 1, or 0 if the token no longer holds.
--@include when_full
--@include runs
--@include entries

if not owns_run(arg.id, arg.token) then return answer(0) end
redis.call('HSET', K.run .. arg.id, 'has_side_effects', 1)
for _, entry in ipairs(arg.entries) do create_entry(arg.id, entry) end
return answer(1)
