-- Every way of answering ends here, and the first answer wins.
-- id; fields: answer, reason?, answered_by, and a token that tells a repeated call. Answers the question's fields.
--@include when_full
--@include runs

expire_if_due(arg.id)
arg.fields.state = 'answered'
if close_question(arg.id, arg.fields) then wake_run(read(K.question .. arg.id, 'run_id').run_id) end
return answer(redis.call('HGETALL', K.question .. arg.id))
