-- Finds jobs by name.
-- names: folded; limit: for each. Answers, for each name, its members of the index.
--@no-replica-wait

local found = {}
for index, name in ipairs(arg.names) do
  found[index] = redis.call('ZRANGEBYLEX', K.names, '[' .. name .. '\n', '(' .. name .. '\v', 'LIMIT', 0, arg.limit)
end
return answer(found)
