-- Reads a question. One whose time is up expires first, so that no answer can follow what the caller has seen.
-- id. Answers its fields.
--@include when_full
--@include questions

expire_if_due(arg.id)
return answer(redis.call('HGETALL', K.question .. arg.id))
