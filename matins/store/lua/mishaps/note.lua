-- Notes a mishap that a role has seen.
-- kind; detail.
--@no-replica-wait
--@include when_full
note_mishap(arg.kind, arg.detail)
return answer()
