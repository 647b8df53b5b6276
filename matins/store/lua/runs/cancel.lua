-- Cancels a run. A finished one is left as it is.
-- id; reason.
--@include when_full
--@audited
--@include cancelling

local run = read(K.run .. arg.id, 'state', 'cancel')
if unfinished(run.state) and not run.cancel then audit_of('cancel', K.run, arg.id) end
cancel_run(arg.id, arg.reason)
return answer()
