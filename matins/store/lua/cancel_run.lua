-- Cancels a run. A finished one is left as it is.
-- id; reason.
--@include runs

cancel_run(arg.id, arg.reason)
return answer()
