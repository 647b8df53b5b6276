-- Reads the outline of each job's latest runs.
-- job_ids; limit. Answers, for each job, one line a run, newest first: id, state, occurrence.
--@no-replica-wait

local run_summaries = {}
for index, job_id in ipairs(arg.job_ids) do
  local lines = {}
  for _, id in ipairs(redis.call('ZREVRANGE', K.job_history .. job_id, 0, arg.limit - 1)) do
    local run = read(K.run .. id, 'state', 'scheduled_for')
    if run.state and run.scheduled_for then lines[#lines + 1] = id .. ' ' .. run.state .. ' ' .. run.scheduled_for end
  end
  run_summaries[index] = table.concat(lines, '\n')
end
return answer(run_summaries)
