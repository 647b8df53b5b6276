--@include tenants
-- What a transition tells those who watch: live events, and the totals behind the metrics.

local function emit(kind, id, job_id, state)
  redis.call('PUBLISH', K.events, kind .. ' ' .. id .. ' ' .. job_id .. ' ' .. state .. ' ' .. (tenant_of(job_id) or 'default'))
end

local function count(job_id, name, step)
  redis.call('HINCRBY', K.totals, name, step or 1)
  local tenant = tenant_of(job_id)
  if tenant then redis.call('HINCRBY', tenants_own(tenant, K.totals), name, step or 1) end
end

-- A histogram's buckets are stored apart, and summed as they are read.
local function observe(job_id, name, span)
  local bucket = 'more'
  for bound in string.gmatch(BUCKETS, '%d+') do
    if span <= tonumber(bound) then
      bucket = bound
      break
    end
  end
  count(job_id, name .. ' ' .. bucket)
  count(job_id, name .. ' sum', math.max(span, 0))
end
