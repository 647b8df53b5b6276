-- Reads entries with what they say, until it has a few megabytes.
-- ids. Answers, for the first so many: {its fields, its message or '', its body or '' if the message has that}.
--@no-replica-wait
--@include bodies

local found, bytes = {}, 0
for index, id in ipairs(arg.ids) do
  found[index] = {redis.call('HGETALL', K.entry .. id), redis.call('GET', K.message .. id) or '', body_of(id)}
  bytes = bytes + #found[index][2] + #found[index][3]
  if bytes > 2e6 then break end
end
return answer(found)
