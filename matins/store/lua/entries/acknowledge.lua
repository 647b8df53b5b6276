-- Its reader has taken an entry from the inbox.
-- id. Answers 1, or 0 if it never was in an inbox.
--@include when_full
--@audited
--@include entries

local entry = read(K.entry .. arg.id, 'inbox', 'state', 'run_id', 'job_id', 'body', 'bytes')
if not entry.inbox then return answer(0) end
if entry.state ~= 'delivered' then
  write(K.entry .. arg.id, {state = 'delivered', delivered_at = now})
  audit_of('acknowledge', K.entry, arg.id)
  remove_from(K.open, entry.job_id, arg.id)
  remove_from(K.inbox, entry.job_id, arg.id)
  redis.call('ZREM', K.origin_inbox .. entry.inbox, arg.id)
  close_entry(arg.id, entry)
  emit('delivery', arg.id, entry.job_id, 'delivered')
end
return answer(1)
