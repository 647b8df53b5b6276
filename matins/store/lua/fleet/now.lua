-- The store's time. Like every script, it also checks the format.
--@batched
--@no-replica-wait
return answer(now)
