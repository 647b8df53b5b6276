-- Finds jobs by name.
-- names: [{name: folded, tenant?}]; limit: for each. Answers, for each name, its members of the index.
--@no-replica-wait
--@include listing

local found = {}
for index, each in ipairs(arg.names) do
  local from, to = name_range(each.name, each.tenant)
  found[index] = redis.call('ZRANGEBYLEX', K.names, from, to, 'LIMIT', 0, arg.limit)
end
return answer(found)
