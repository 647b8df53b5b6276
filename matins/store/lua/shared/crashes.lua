-- An inline function can take its worker down. One that may have done so is `contained`: it runs in a child process.
-- Every run on a worker that dies is a suspect, so it takes more than one death to contain all of a job's runs.
local PROOF = 2

-- The run's worker has died or gone silent. Runs that went down together count once.
local function note_crash(id)
  local run = read(K.run .. id, 'job_id', 'started_at', 'crashed')
  local job = read(K.job .. run.job_id, 'needs', 'crashes', 'crashed_at')
  if run.crashed or not string.find(job.needs or '', 'inline', 1, true) then return end
  redis.call('HSET', K.run .. id, 'crashed', 1)
  if (tonumber(run.started_at) or now) >= (tonumber(job.crashed_at) or 0) then
    write(K.job .. run.job_id, {crashes = (tonumber(job.crashes) or 0) + 1, crashed_at = now})
  end
end

local function is_contained(run, job) return run.crashed or (tonumber(job.crashes) or 0) >= PROOF end

-- A worker has seen one of a suspected job's runs to its end.
local function weigh_suspicion(run, job, failed)
  if not is_contained(run, job) then
    redis.call('HDEL', K.job .. run.job_id, 'crashes', 'crashed_at')
  elseif failed then
    redis.call('HSET', K.job .. run.job_id, 'crashes', PROOF)
  end
end
