-- Records that a step has begun or ended.
-- id; token; step: its id; ago: how long ago it began; ended; is_first: of the run's journal.
-- blobs: the step as JSON; its value; what the run began with. Answers 1, or 0 if the token no longer holds.
--@batched
--@include unless_full
--@include runs

if not owns_run(arg.id, arg.token) then return answer(0) end
redis.call('HSET', K.steps .. arg.id, arg.step, string.format('%.0f %.0f ', now - arg.ago, arg.ended and now or 0) .. blob(1))
if blob(2) ~= '' then
  redis.call('HSET', K.step_values .. arg.id, arg.step, blob(2))
elseif arg.ended then
  redis.call('HDEL', K.step_values .. arg.id, arg.step)
end
if arg.is_first then redis.call('HSET', K.run .. arg.id, 'has_journal', 1) end
if blob(3) ~= '' then redis.call('HSET', K.step_values .. arg.id, '', blob(3)) end
return answer(1)
