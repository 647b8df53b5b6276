-- Saves what a running run has printed since the last call. The offsets make a repeat harmless.
-- id; token; output_at; stderr_at; blobs: the new bytes of each.
--@no-replica-wait
--@include runs

if owns_run(arg.id, arg.token) then
  if blob(1) ~= '' then redis.call('SETRANGE', K.live_output .. arg.id, arg.output_at, blob(1)) end
  if blob(2) ~= '' then redis.call('SETRANGE', K.live_stderr .. arg.id, arg.stderr_at, blob(2)) end
end
return answer()
