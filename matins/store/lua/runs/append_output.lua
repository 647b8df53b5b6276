-- Saves what a running run has printed since the last call. The offsets make a repeat harmless.
-- id; token; writes: [{stream, at}], as store/live_output.py lays them out; blobs: the bytes of each.
--@no-replica-wait
--@include runs

if owns_run(arg.id, arg.token) then
  local keys = {output = K.live_output .. arg.id, stderr = K.live_stderr .. arg.id, transcript = K.live_transcript .. arg.id}
  for number, each in ipairs(arg.writes) do redis.call('SETRANGE', keys[each.stream], each.at, blob(number)) end
end
return answer()
