-- Notes how far a listener has read, and queues what it has to say about that, together.
-- platform; token; account; cursor; entries, with their messages as blobs. Answers 1, or 0 if the token no longer holds.
--@include when_full
--@include entries

local listener = read(K.listener .. arg.platform, 'token', 'account')
if listener.token ~= arg.token or listener.account ~= arg.account then return answer(0) end
redis.call('HSET', K.listener .. arg.platform, 'cursor', arg.cursor)
for _, entry in ipairs(arg.entries) do create_entry('', entry) end
return answer(1)
