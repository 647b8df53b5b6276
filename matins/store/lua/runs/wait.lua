-- A running run gives up its worker until a time. It keeps its place in its job's line, but not in any group.
-- id; token; wake_at. blobs: what it has printed, to be shown meanwhile. Answers 1, or 0 if the token no longer holds.
--@batched
--@include when_full
--@include cancelling

local key = K.run .. arg.id
local run = read(key, 'job_id', 'taken_from', 'cancel', 'attempt', 'retries', 'provider_retries', 'recoveries')
if run.taken_from == arg.token then return answer(1) end
if not owns_run(arg.id, arg.token) then return answer(0) end

write(key, {state = 'waiting', waiting_for = 'time', wake_at = arg.wake_at, taken_from = arg.token})
redis.call('HDEL', key, 'token', 'worker')
-- A run may live for months, so the workers that it has lost are counted afresh after each wait.
local not_lost = run.attempt - 1 - (run.retries or 0) - (run.provider_retries or 0) - (run.recoveries or 0)
if not_lost > 0 then redis.call('HSET', key, 'hand_backs', not_lost) end
release_run(arg.id)
if blob(1) ~= '' then redis.call('SET', K.output .. arg.id, blob(1)) end
if arg.wake_at < (lowest_score(K.waiting) or math.huge) then redis.call('PUBLISH', K.wake, '') end
redis.call('ZADD', K.waiting, arg.wake_at, arg.id)
emit('run', arg.id, run.job_id, 'waiting')

local reason = run.cancel or not exists(K.job .. run.job_id) and 'The job was removed.'
if reason then cancel_run(arg.id, reason) end
return answer(1)
