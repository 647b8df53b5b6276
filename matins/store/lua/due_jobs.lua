-- Reads the jobs that are due.
-- limit. Answers {now, when the first of the rest is due, [{id, definition, revision, due}]}.

local jobs = {}
for index, id in ipairs(scored_until(K.due, now, arg.limit)) do
  local job = read(K.job .. id, 'revision', 'due')
  jobs[index] = {id, redis.call('HGET', K.definitions, id) or '', job.revision or '', job.due or ''}
end
return answer({now, redis.call('ZRANGE', K.due, #jobs, #jobs, 'WITHSCORES')[2] or '', jobs})
