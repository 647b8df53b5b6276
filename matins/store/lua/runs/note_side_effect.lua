-- Notes, before it happens, that a running run does something that a re-run would do again, and that no step records.
-- id; token.
-- Answers 1, or 0 if the token no longer holds.
--@include when_full
--@include runs

if not owns_run(arg.id, arg.token) then return answer(0) end
redis.call('HSET', K.run .. arg.id, 'has_side_effects', 1)
return answer(1)
