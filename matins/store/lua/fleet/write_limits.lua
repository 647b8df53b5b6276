-- Stores the limits that a role's settings name. A group that it does not name keeps its size.
-- limits: by name; replace: or else only those that are missing are written; again: this role has written them before.
-- Answers the names whose value it changed.
--@no-replica-wait
--@include when_full
--@include dispatch
if arg.again and not exists(K.limits) then note_mishap('emptied', '') end

local changed = {}
for name, value in pairs(arg.limits) do
  local old = limit(name)
  if old ~= value and (arg.replace or not old) then
    redis.call('HSET', K.limits, name, value)
    if has_waitlist(name) then look_at_waitlist(name, now) end
    if old then changed[#changed + 1] = name end
  end
end
if #changed > 0 then redis.call('PUBLISH', K.wake, '') end
return answer(changed)
