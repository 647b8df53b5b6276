-- Answers the descriptions of the live roles.
--@no-replica-wait
--@include clock

notice_step_back()
local roles = {}
for index, name in ipairs(redis.call('ZRANGEBYSCORE', K.roles, '(' .. stamp, '+inf')) do
  roles[index] = redis.call('HGET', K.role_details, name) or ''
end
return answer(roles)
