-- Stores a shared secret, unless another process was first.
-- name; value. Answers the one that counts.
--@include when_full
redis.call('HSETNX', K.secrets, arg.name, arg.value)
return answer(redis.call('HGET', K.secrets, arg.name))
