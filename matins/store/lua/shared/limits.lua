-- The limits of groups and tenants, named 'group NAME' and 'tenant NAME'. A run takes its places as it is claimed, in all
-- of its limits or in none. So none deadlocks, a pool with no worker ties up no place, and a rate counts real starts.

local known_rules = {}

-- {concurrency?, rate?, period?, max_jobs?}. A group that nobody has described lets one run at a time.
local function rule_of(name)
  if not known_rules[name] then
    local rule = cjson.decode(redis.call('HGET', K.rules, name) or '{}')
    if string.find(name, '^group ') then rule.concurrency = rule.concurrency or limit(name) or not rule.rate and 1 or nil end
    known_rules[name] = rule
  end
  return known_rules[name]
end

local function lines_of(text)
  local found = {}
  for line in string.gmatch(text or '', '[^\n]+') do found[#found + 1] = line end
  return found
end

-- Those that can hold the run back. A look at a task that has been sent is no start. job: its `group`, a name a line.
local function limits_of(run, job)
  if run.task then return {} end
  local names, own = lines_of(job.group), 'tenant ' .. (run.tenant or 'default')
  for place, group in ipairs(names) do names[place] = 'group ' .. group end
  if rule_of(own).concurrency then names[#names + 1] = own end
  return names
end

-- Why the limit has no room: 'group', 'tenant' or 'rate', and for a rate perhaps until when. Nil if it has.
-- queue?: the runs on offer there count as started, so that no worker is sent a run only to be refused it.
local function why_full(name, queue)
  local rule, offered = rule_of(name), 0
  for _, names in ipairs(queue and redis.call('HVALS', K.offers .. queue) or {}) do
    if string.find(names, '\n' .. name .. '\n', 1, true) then offered = offered + 1 end
  end
  if rule.concurrency and redis.call('SCARD', K.places .. name) + offered >= rule.concurrency then return string.match(name, '%S+') end
  if not rule.rate then return nil end
  local starts = K.starts .. name
  redis.call('ZREMRANGEBYSCORE', starts, '-inf', now - rule.period - 1)
  redis.call('ZREMRANGEBYSCORE', starts, now + rule.period, '+inf')  -- the clock has gone back
  local excess = redis.call('ZCARD', starts) - rule.rate
  if excess >= 0 then return 'rate', redis.call('ZRANGE', starts, excess, excess, 'WITHSCORES')[2] + rule.period + 1 end
  return excess + offered >= 0 and 'rate' or nil
end

-- A tenant's runs are counted even with no limit, since one may be set while they run. Answers the run's `places`.
local function take_places(id, run, names, token)
  local own = 'tenant ' .. (run.tenant or 'default')
  redis.call('SADD', K.places .. own, id)
  for _, name in ipairs(names) do
    local rule = rule_of(name)
    redis.call('SADD', K.places .. name, id)
    if rule.rate then
      redis.call('ZADD', K.starts .. name, now, id .. token)
      redis.call('PEXPIRE', K.starts .. name, rule.period + 3600 * 1000)
    end
  end
  return (run.tenant or #names > 0) and table.concat(names, '\n') .. (names[#names] == own and '' or '\n' .. own) or nil
end
