-- Notes that a chat was replaced by another.
-- chat; moved_to.
--@no-replica-wait
--@include when_full
redis.call('HSET', K.moved, arg.chat, arg.moved_to)
return answer()
