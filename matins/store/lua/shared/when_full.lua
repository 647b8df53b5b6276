-- A store that is full takes no new jobs and starts no runs. Whatever ends work, tells of it or frees memory must go on,
-- and Redis lets a script write past maxmemory once it has made a write that needs none. This key never exists.
redis.call('DEL', K.fence)
