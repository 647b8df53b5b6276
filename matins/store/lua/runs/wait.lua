-- A running run gives up its worker until a time, an answer or its next look at a task. It keeps its place in its job's line, but not in any group.
-- id; token; wake_at?; task?; questions: [{id, fields, timeout, remind_after, entries}], of which those that are new are opened.
-- blobs: what it has printed, to be shown meanwhile; then the entries' messages. Answers 1, or 0 if the token no longer holds.
--@batched
--@include when_full
--@include cancelling
--@include entries

local key = K.run .. arg.id
local run = read(key, 'job_id', 'job_name', 'taken_from', 'cancel', 'attempt', 'retries', 'provider_retries', 'recoveries', 'trial')
if run.taken_from == arg.token then return answer(1) end
if not owns_run(arg.id, arg.token) then return answer(0) end
local reason = run.cancel or not exists(K.job .. run.job_id) and 'The job was removed.'

local function open_question(question)
  local id, fields, order = question.id, question.fields, redis.call('INCR', K.sequence)
  fields.run_id, fields.job_id, fields.job_name, fields.state = arg.id, run.job_id, run.job_name, 'open'
  fields.asked_at, fields.expires_at, fields.remind_at = now, now + question.timeout, now + question.remind_after
  write(K.question .. id, fields)
  for _, index in ipairs({K.questions, K.open_questions}) do add_to(index, run.job_id, order, id) end
  redis.call('ZADD', K.job_questions .. run.job_id, order, id)
  redis.call('ZADD', K.question_turns, fields.remind_at, id)
  redis.call('HSET', key, 'questions', (read(key, 'questions').questions or '') .. ' ' .. id)
  emit('question', id, run.job_id, 'open')
  for _, entry in ipairs(question.entries) do create_entry(arg.id, entry) end
end

local wake_at, is_answered = arg.wake_at or now, false
for place, question in ipairs(reason and {} or arg.questions) do
  if not exists(K.question .. question.id) then open_question(question) end
  local stored = read(K.question .. question.id, 'state', 'expires_at')
  wake_at = math.min((arg.wake_at or place > 1) and wake_at or math.huge, tonumber(stored.expires_at))
  is_answered = is_answered or stored.state ~= 'open'  -- since the run last looked
end

local waiting_for = arg.task and 'task' or #arg.questions > 0 and 'answer' or 'time'
write(key, {state = 'waiting', waiting_for = waiting_for, wake_at = wake_at, taken_from = arg.token, task = arg.task})
redis.call('HDEL', key, 'token', 'worker')
-- A run may live for months, so the workers that it has lost are counted afresh after each wait.
local not_lost = run.attempt - 1 - (run.retries or 0) - (run.provider_retries or 0) - (run.recoveries or 0)
if not_lost > 0 then redis.call('HSET', key, 'hand_backs', not_lost) end
release_run(arg.id)
if run.trial then leave_runs(arg.id, run.job_id) end  -- or a forgotten one would hold up the real runs
if blob(1) ~= '' then redis.call('SET', K.output .. arg.id, blob(1)) end
if wake_at < (lowest_score(K.waiting) or math.huge) then redis.call('PUBLISH', K.wake, '') end
add_to(K.waiting, run.job_id, wake_at, arg.id)
emit('run', arg.id, run.job_id, 'waiting')
if reason then cancel_run(arg.id, reason) elseif is_answered then wake_run(arg.id) end
return answer(1)
