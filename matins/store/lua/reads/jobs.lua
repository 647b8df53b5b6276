-- Reads jobs, so that no edit falls between a definition and its revision.
-- ids. Answers, for each: {its definition or '', its fields}.
--@no-replica-wait

local jobs = {}
for index, id in ipairs(arg.ids) do
  local fields = redis.pcall('HGETALL', K.job .. id)
  jobs[index] = {redis.call('HGET', K.definitions, id) or '', fields.err and {'ruined', '1'} or fields}
end
return answer(jobs)
