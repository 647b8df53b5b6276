-- Opens a session of the dashboard, which must work in a store that is full too.
-- digest; stands_for; lifetime.
--@no-replica-wait
--@include when_full
redis.call('SET', K.session .. arg.digest, arg.stands_for, 'PX', arg.lifetime)
return answer()
