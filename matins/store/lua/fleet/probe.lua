-- Fails as a write would, and changes nothing.
--@no-replica-wait
--@include unless_full
return answer()
