-- Reads a page of an index, keeping the records whose fields have the wanted values.
-- index; prefix: of the records' keys; wanted: [{field, values: a set}]; newest_first; after?: a score; limit; reach: how many to look at.
-- A record's job, or the record if it is one, must also be: in each of the sorted sets `among`; the `tenant`'s, if one is given;
-- and have any `text` in its name or label.
-- since?, till?: the record, a run, must be due within them.
-- Answers {ids, the score to go on after, or '' at the end}.
--@no-replica-wait
--@include tenants

local from = arg.after and '(' .. arg.after or (arg.newest_first and '+inf' or '-inf')
local rows = redis.call(
  arg.newest_first and 'ZREVRANGEBYSCORE' or 'ZRANGEBYSCORE', arg.index, from, arg.newest_first and '-inf' or '+inf',
  'WITHSCORES', 'LIMIT', 0, arg.reach + 1
)

local function is_wanted(id)
  for _, want in ipairs(arg.wanted) do
    if not want.values[read(arg.prefix .. id, want.field)[want.field] or ''] then return false end
  end
  if arg.since or arg.till then
    local run = read(arg.prefix .. id, 'scheduled_for', 'until')
    local first = tonumber(run.scheduled_for) or 0
    if first > (arg.till or math.huge) or (tonumber(run['until']) or first) < (arg.since or -math.huge) then return false end
  end
  if #arg.among == 0 and not (arg.tenant or arg.text) then return true end
  local job_id = arg.prefix == K.job and id or read(arg.prefix .. id, 'job_id').job_id or ''
  for _, key in ipairs(arg.among) do
    if not redis.call('ZSCORE', key, job_id) then return false end
  end
  if arg.tenant and (tenant_of(job_id) or 'default') ~= arg.tenant then return false end
  local job = arg.text and read(K.job .. job_id, 'name', 'label')
  return not job or string.find(job.name or job.label or '', arg.text, 1, true)
end

local ids = {}
for place = 1, #rows, 2 do
  if #ids == arg.limit or place > 2 * arg.reach then return answer({ids, rows[place - 1]}) end
  if is_wanted(rows[place]) then ids[#ids + 1] = rows[place] end
end
return answer({ids, ''})
