-- Reads how some limits stand.
-- names. Answers, for each: {its running runs, those that wait for it, its starts within its period, a tenant's jobs}.
--@no-replica-wait
--@include dispatch

local found = {}
for index, name in ipairs(arg.names) do
  local waiting, period, tenant = 0, rule_of(name).period, string.match(name, '^tenant (.*)')
  for _, each in ipairs(redis.call('ZRANGE', K.tenant_turns .. name, 0, 9999)) do waiting = waiting + redis.call('ZCARD', waiting_in(name, each)) end
  found[index] = {
    redis.call('SCARD', K.places .. name), waiting, period and redis.call('ZCOUNT', K.starts .. name, now - period, now) or 0,
    tenant and redis.call('ZCARD', tenants_own(tenant, K.jobs)) or 0,
  }
end
return answer(found)
