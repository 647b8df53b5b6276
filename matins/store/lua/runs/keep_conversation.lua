-- Keeps what an agent and its tools have said, for a reply to go on from.
-- id; token. blobs: the conversation. Answers 1, or 0 if the token no longer holds.
--@include when_full
--@include runs

if not owns_run(arg.id, arg.token) then return answer(0) end
redis.call('HSET', K.step_values .. arg.id, 'conversation', blob(1))
redis.call('HSET', K.run .. arg.id, 'has_journal', 1)
return answer(1)
