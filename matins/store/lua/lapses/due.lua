-- Reads the lapses that it is time to look at.
-- limit. Answers {now, [{"KIND JOB", its time, the job's fields, why it is unreadable or ''}]}.
--@no-replica-wait

local rows, found = redis.call('ZRANGEBYSCORE', K.lapses, '-inf', now, 'WITHSCORES', 'LIMIT', 0, arg.limit), {}
for place = 1, #rows, 2 do
  local job_id = words(rows[place])[2] or ''
  local fields = redis.pcall('HGETALL', K.job .. job_id)
  found[#found + 1] = {rows[place], rows[place + 1], fields.err and {} or fields, redis.call('HGET', K.unreadable, job_id) or ''}
end
return answer({now, found})
