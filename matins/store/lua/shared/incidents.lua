--@include events

local function incidents_are(job_id, expected) return (redis.call('HGET', K.incidents, job_id) or '') == expected end

local function set_incidents(job_id, incidents, any_open)
  if incidents == '' then redis.call('HDEL', K.incidents, job_id) else redis.call('HSET', K.incidents, job_id, incidents) end
  if any_open then
    redis.call('ZADD', K.failing, 'NX', redis.call('INCR', K.sequence), job_id)
    emit('incident', job_id, job_id, 'open')
  elseif redis.call('ZREM', K.failing, job_id) == 1 then
    emit('incident', job_id, job_id, 'closed')
  end
end
