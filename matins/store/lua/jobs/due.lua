-- Reads the jobs that are due. If none is, and the next are due within `lead`, it reads those instead.
-- limit; limit_ahead; lead; known: {at, count}, the jobs of a coming instant that the caller has read already.
-- Answers {now, its microseconds, when the first job that is not due yet fires or '', whether the jobs are that instant's,
-- whether there may be more, [{id, definition, revision, due}]}.
--@no-replica-wait
--@include clock

notice_step_back()
local ids = scored_until(K.due, now, arg.limit)
local next_at = tonumber(redis.call('ZRANGE', K.due, #ids, #ids, 'WITHSCORES')[2])
local ahead = #ids == 0 and next_at and next_at - now <= arg.lead
if ahead then
  ids = redis.call('ZRANGEBYSCORE', K.due, next_at, next_at, 'LIMIT', arg.known.at == next_at and arg.known.count or 0, arg.limit_ahead)
end

local jobs, bytes = {}, 0
for index, id in ipairs(ids) do
  local job = read(K.job .. id, 'revision', 'due')
  jobs[index] = {id, redis.call('HGET', K.definitions, id) or '', job.revision or '', job.due or ''}
  bytes = bytes + #jobs[index][2]
  if bytes > 1e6 then break end
end
return answer({now, micros, next_at or '', ahead and 1 or 0, (#jobs < #ids or #ids == (ahead and arg.limit_ahead or arg.limit)) and 1 or 0, jobs})
