--@include tenants
local STATS_DAYS, STATS_PLACES = 400, {ok = 2, error = 3, timeout = 3, lost = 3, missed = 4, skipped = 5}

-- A day is one field: runs, ok, failed, missed, skipped, timed runs, their total and their longest time, two counts of tokens, cost.
local function add_to_day(key, state, count, took, run)
  local day = math.floor(now / 86400000)
  local old = redis.call('HGET', key, day)
  local sums = {string.match(old or '0 0 0 0 0 0 0 0 0 0 0', '(%d+) (%d+) (%d+) (%d+) (%d+) (%d+) (%d+) (%d+) (%d+) (%d+) (%d+)')}
  if not sums[1] then return end
  local place = STATS_PLACES[state]
  sums[1] = sums[1] + count
  if place then sums[place] = sums[place] + count end
  if took then sums[6], sums[7], sums[8] = sums[6] + 1, sums[7] + took, math.max(tonumber(sums[8]), took) end
  sums[9], sums[10], sums[11] = sums[9] + (run.input_tokens or 0), sums[10] + (run.output_tokens or 0), sums[11] + (run.micros or 0)
  redis.call('HSET', key, day, string.format('%.0f %.0f %.0f %.0f %.0f %.0f %.0f %.0f %.0f %.0f %.0f', unpack(sums)))
  if old then return end
  redis.call('EXPIRE', key, STATS_DAYS * 86400)
  for _, other in ipairs(redis.call('HKEYS', key)) do
    if math.abs((tonumber(other) or 0) - day) >= STATS_DAYS then redis.call('HDEL', key, other) end
  end
end

-- run: its count, started_at, tokens and cost, if it has them.
local function add_to_stats(job_id, state, run)
  local took = run.started_at and math.max(now - run.started_at, 0)
  if exists(K.job .. job_id) then add_to_day(K.stats .. job_id, state, run.count or 1, took, run) end
  add_to_day(K.stats, state, run.count or 1, took, run)
  if tenant_of(job_id) then add_to_day(tenants_own(tenant_of(job_id), K.stats), state, run.count or 1, took, run) end
end
