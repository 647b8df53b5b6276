-- Opens the store again, once its last step is done.
--@include migrating
--@include format
write_format()
redis.call('DEL', K.migration)
return answer(1)
