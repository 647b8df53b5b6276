--@include sharing

-- A job's `follows` has its leaders' ids, each perhaps with :done or :failed. Answers [{id, outcome}].
local function leaders_in(follows)
  local leaders = {}
  for id, outcome in string.gmatch(follows or '', '([^%s:]+):?(%S*)') do
    leaders[#leaders + 1] = {id = id, outcome = outcome ~= '' and outcome or 'ok'}
  end
  return leaders
end

-- Runs that go in turn are paired only with each other.
local function arrivals_of(job_id, leader_id, in_turn) return K.arrivals .. job_id .. ' ' .. leader_id .. (in_turn and ' in turn' or '') end

local function drop_each(key)
  for _, name in ipairs(redis.call('LRANGE', key, 0, -1)) do unshare(name) end
  redis.call('DEL', key)
end

local function drop_arrivals(job_id, follows)
  for _, leader in ipairs(leaders_in(follows)) do
    drop_each(arrivals_of(job_id, leader.id))
    drop_each(arrivals_of(job_id, leader.id, true))
  end
  redis.call('HDEL', K.job .. job_id, 'round_since', 'round_failed', 'round_lacks')
end
