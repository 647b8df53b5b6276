-- Takes a running run from its worker and queues it for another attempt. It keeps its place in line.
-- id; token; only_if_expired; handed_back: its worker gave it up in a clean stop.
-- Answers 1, or 0 if the token no longer holds or the run is being cancelled and has no task to revoke.
--@include when_full
--@include crashes
--@include runs

local key = K.run .. arg.id
local run = read(key, 'cancel', 'taken_from', 'job_id', 'task')
if run.taken_from == arg.token then return answer(1) end
if run.cancel and not run.task or not owns_run(arg.id, arg.token, arg.only_if_expired) then return answer(0) end

if arg.only_if_expired then note_crash(arg.id) end
write(key, {state = 'queued', taken_from = arg.token})
redis.call('HDEL', key, 'token', 'worker', 'started_at')
if arg.handed_back then redis.call('HINCRBY', key, 'hand_backs', 1) end
release_run(arg.id)
dispatch_run(arg.id)
emit('run', arg.id, run.job_id, 'queued')
count(run.job_id, arg.handed_back and 'reruns stopped' or 'reruns lost')
return answer(1)
