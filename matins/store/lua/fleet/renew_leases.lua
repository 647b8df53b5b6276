-- Extends the leases of runs or lanes. A lease that is over but was not taken back still counts.
-- kind: 'run' or 'lane'; held: [{id, token}]; lease. Answers the tokens that no longer hold.
--@no-replica-wait
--@include when_full

local records, leases = K.run, K.leases
if arg.kind == 'lane' then records, leases = K.lane, K.lane_leases end

local refused = {}
for _, held in ipairs(arg.held) do
  if read(records .. held.id, 'token').token == held.token and redis.call('ZSCORE', leases, held.id) then
    redis.call('ZADD', leases, now + arg.lease, held.id)
  else
    refused[#refused + 1] = held.token
  end
end
return answer(refused)
