-- Cancels a run. A finished one is left as it is.
-- id; reason.
--@include when_full
--@include cancelling

cancel_run(arg.id, arg.reason)
return answer()
