-- Takes or renews the lease on listening to a platform. A lease of 0 gives it up.
-- platform; token; lease; account: a digest of the bot, since one bot's cursor means nothing to another.
-- Answers {the cursor, since when it has been listened to}, or 0 if another process has the lease.
--@include when_full

local key = K.listener .. arg.platform
local listener = read(key, 'token', 'until', 'account', 'cursor', 'since')
local left = (tonumber(listener['until']) or 0) - now
if listener.token ~= arg.token and (arg.lease == 0 or left > 0 and left <= 10 * arg.lease) then return answer(0) end
if listener.account ~= arg.account then listener.cursor, listener.since = '', stamp end
write(key, {token = arg.token, ['until'] = now + arg.lease, account = arg.account, cursor = listener.cursor, since = listener.since})
return answer({listener.cursor, listener.since})
