-- Starts the migration of a store of an earlier format, unless a process that could not read the result is using it.
-- first_steps: by format, the number of its first step.
-- Answers {'waiting', the roles, the leases that are still renewed}, {'at', step, offset, the format that it leads to} or {'done'}.
--@any-format
--@no-replica-wait
--@include format
local first_step = format and arg.first_steps[format]
if first_step or not format then
  -- A role that is told to stop withdraws at once, and then finishes what it has in hand.
  local roles, leases = earlier_roles(), 0
  for _, index in ipairs(format and {K.leases, K.lane_leases} or {}) do
    leases = leases + redis.call('ZCOUNT', index, '(' .. stamp, '+inf')
  end
  if #roles > 0 or leases > 0 then return answer({'waiting', roles, leases}) end
end
if first_step then
  --@include when_full
  write(K.migration, {step = first_step, offset = 0, to = FORMAT})
  redis.call('SET', K.format, 'migrating')
elseif format ~= 'migrating' then
  return answer({'done'})
end
local position = read(K.migration, 'step', 'offset', 'to')
return answer({'at', tonumber(position.step), tonumber(position.offset), tonumber(position.to)})
