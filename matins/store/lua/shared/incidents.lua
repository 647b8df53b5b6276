local function incidents_are(job_id, expected) return (redis.call('HGET', K.incidents, job_id) or '') == expected end

local function set_incidents(job_id, incidents)
  if incidents == '' then redis.call('HDEL', K.incidents, job_id) else redis.call('HSET', K.incidents, job_id, incidents) end
end
