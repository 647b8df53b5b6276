-- What a transition tells those who watch: live events, and the totals behind the metrics.

local function emit(kind, id, job_id, state)
  redis.call('PUBLISH', K.events, kind .. ' ' .. id .. ' ' .. job_id .. ' ' .. state)
end

local function count(name, step) redis.call('HINCRBY', K.totals, name, step or 1) end

-- A histogram's buckets are stored apart, and summed as they are read.
local function observe(name, span)
  local bucket = 'more'
  for bound in string.gmatch(BUCKETS, '%d+') do
    if span <= tonumber(bound) then
      bucket = bound
      break
    end
  end
  count(name .. ' ' .. bucket)
  count(name .. ' sum', math.max(span, 0))
end
