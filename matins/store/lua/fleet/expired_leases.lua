-- Finds the runs or lanes whose lease is over, and forgets a lease whose record is gone.
-- kind: 'run' or 'lane'; limit. Answers [{id, token}].
--@no-replica-wait

local records, leases = K.run, K.leases
if arg.kind == 'lane' then records, leases = K.lane, K.lane_leases end

local expired = {}
for _, id in ipairs(scored_until(leases, now, arg.limit)) do
  local token = read(records .. id, 'token').token
  if token then expired[#expired + 1] = {id, token} else redis.call('ZREM', leases, id) end
end
return answer(expired)
