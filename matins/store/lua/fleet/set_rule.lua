-- Sets or removes the limits of a group or a tenant, unless they have changed since they were read.
-- name: 'group NAME' or 'tenant NAME'; expected?; rule?: as JSON; changes: for the audit. Answers 1, or 0 if the caller must read again.
--@include when_full
--@audited
--@include dispatch
--@include format

local old = redis.call('HGET', K.rules, arg.name) or nil
if old == arg.rule then return answer(1) end
if old ~= arg.expected then return answer(0) end
if not has_format() then return 'empty' end

if arg.rule then redis.call('HSET', K.rules, arg.name, arg.rule) else redis.call('HDEL', K.rules, arg.name) end
local kind, subject = string.match(arg.name, '^(%S+) (.*)')
local tenant = kind == 'tenant' and subject ~= 'default' and subject or nil
audit((arg.rule and 'set_' or 'remove_') .. kind, {subject = subject, tenant = tenant, changes = arg.changes})
if has_waitlist(arg.name) then look_at_waitlist(arg.name, now) end
return answer(1)
