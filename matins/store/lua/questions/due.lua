-- limit. Answers the questions that a beat must look at.
--@no-replica-wait

return answer(scored_until(K.question_turns, now, arg.limit))
