-- more: how many jobs each tenant is about to get. Answers one that has no room for them, or 0.
--@no-replica-wait
--@include listing

for tenant, more in pairs(arg.more) do
  if lacks_room(tenant ~= 'default' and tenant or nil, more) then return answer(tenant) end
end
return answer()
