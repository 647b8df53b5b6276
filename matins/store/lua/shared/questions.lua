--@include events

-- Something has happened to the question or its entries. The count keeps a beat that is at work on it from undoing this.
local function tend_question(id)
  if not exists(K.question .. id) then return end
  redis.call('HINCRBY', K.question .. id, 'changes', 1)
  redis.call('ZADD', K.question_turns, now, id)
end

-- fields: its new state, and any answer. False if it was not open.
local function close_question(id, fields)
  local question = read(K.question .. id, 'state', 'job_id')
  if question.state ~= 'open' then return false end
  fields.closed_at = now
  write(K.question .. id, fields)
  remove_from(K.open_questions, question.job_id, id)
  tend_question(id)
  emit('question', id, question.job_id, fields.state)
  return true
end

local function expire_if_due(id)
  local expires_at = tonumber(read(K.question .. id, 'expires_at').expires_at)
  if expires_at and expires_at <= now then close_question(id, {state = 'expired'}) end
end
