-- Answers the live roles that could not read a store of this release.
--@any-format
--@no-replica-wait
--@include format
return answer(earlier_roles())
