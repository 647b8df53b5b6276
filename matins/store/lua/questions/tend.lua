-- Sends an open question's reminder, or drops the entries of a closed one that have not gone out.
-- id; changes: as the caller read them; reminder?: its entries, with their messages as blobs.
--@include when_full
--@include discarding

local question = read(K.question .. arg.id, 'state', 'run_id', 'changes', 'entries', 'remind_at', 'expires_at')
if (tonumber(question.changes) or 0) ~= arg.changes then return answer() end

if question.state == 'open' then
  if arg.reminder and question.remind_at then
    for _, entry in ipairs(arg.reminder) do create_entry(question.run_id, entry) end
    redis.call('HDEL', K.question .. arg.id, 'remind_at')
    question.remind_at = nil
  end
  redis.call('ZADD', K.question_turns, question.remind_at or question.expires_at, arg.id)
  return answer()
end

for _, id in ipairs(words(question.entries)) do
  local state = read(K.entry .. id, 'state').state
  if state and state ~= 'delivered' and state ~= 'sending' then discard_entry(id) end
end
redis.call('ZREM', K.question_turns, arg.id)
return answer()
