--@include sharing

-- A job's `follows` has its leaders' ids, each perhaps with :done or :failed. Answers [{id, outcome}].
local function leaders_in(follows)
  local leaders = {}
  for id, outcome in string.gmatch(follows or '', '([^%s:]+):?(%S*)') do
    leaders[#leaders + 1] = {id = id, outcome = outcome ~= '' and outcome or 'ok'}
  end
  return leaders
end

local function drop_arrivals_of(job_id, leader_id)
  local key = K.arrivals .. job_id .. ' ' .. leader_id
  for _, name in ipairs(redis.call('LRANGE', key, 0, -1)) do unshare(name) end
  redis.call('DEL', key)
end

local function drop_arrivals(job_id, follows)
  for _, leader in ipairs(leaders_in(follows)) do drop_arrivals_of(job_id, leader.id) end
  redis.call('HDEL', K.job .. job_id, 'round_since', 'round_failed', 'round_lacks')
end
