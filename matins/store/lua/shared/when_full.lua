-- For a script that frees memory, or that must work in a store that is full. Redis lets a script go on past
-- maxmemory once it has made a write that needs no memory. This key never exists.
redis.call('DEL', K.fence)
