-- Every way of answering ends here, and the first answer wins.
-- id; changes?: for the audit; fields: answer, reason?, answered_by, and a token that tells a repeated call. Answers the question's fields.
--@include when_full
--@audited
--@include runs

expire_if_due(arg.id)
arg.fields.state = 'answered'
if close_question(arg.id, arg.fields) then
  audit_of('answer', K.question, arg.id, arg.changes)
  wake_run(read(K.question .. arg.id, 'run_id').run_id)
end
return answer(redis.call('HGETALL', K.question .. arg.id))
