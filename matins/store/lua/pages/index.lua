-- Reads a page of an index, keeping the records whose fields have the wanted values.
-- index; prefix: of the records' keys; wanted: [{field, value}]; newest_first; after?: a score; limit; reach: how many to look at.
-- Answers {ids, the score to go on after, or '' at the end}.
--@no-replica-wait

local from = arg.after and '(' .. arg.after or (arg.newest_first and '+inf' or '-inf')
local rows = redis.call(
  arg.newest_first and 'ZREVRANGEBYSCORE' or 'ZRANGEBYSCORE', arg.index, from, arg.newest_first and '-inf' or '+inf',
  'WITHSCORES', 'LIMIT', 0, arg.reach + 1
)

local function is_wanted(id)
  for _, want in ipairs(arg.wanted) do
    if redis.pcall('HGET', arg.prefix .. id, want.field) ~= want.value then return false end
  end
  return true
end

local ids = {}
for place = 1, #rows, 2 do
  if #ids == arg.limit or place > 2 * arg.reach then return answer({ids, rows[place - 1]}) end
  if is_wanted(rows[place]) then ids[#ids + 1] = rows[place] end
end
return answer({ids, ''})
