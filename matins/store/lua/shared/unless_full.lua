-- Ends the script here if the store is full, or takes no writes. It writes nothing, since this key never exists.
redis.call('SET', K.fence, '', 'XX')
