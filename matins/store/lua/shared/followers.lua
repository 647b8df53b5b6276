--@include admission

-- The sum of two random hex strings. Every digit counts, or two runs of a busy leader would sooner or later give one id.
local function follower_run_id(leader_run_id, revision)
  local id = ''
  for at = 1, 13, 4 do
    local function part(text) return tonumber(string.sub(text, at, at + 3), 16) or 0 end
    id = id .. string.format('%04x', (part(leader_run_id) + part(revision)) % 65536)
  end
  return id
end

-- Starts the jobs that run after a run that has succeeded. Each stands for the same occurrence as that run,
-- and if that run took its turn among others, as in a backfill, so does each of these.
local function start_followers(id, run, output)
  for _, job_id in ipairs(redis.call('SMEMBERS', K.followers .. run.job_id)) do
    local job = job_to_admit(job_id, 'state', 'title')
    local new_id = job.revision and follower_run_id(id, job.revision)
    if new_id and job.state ~= 'paused' and not exists(K.run .. new_id) then
      local fields = {
        job_id = job_id, job_name = job.title, trigger = 'after', scheduled_for = run.scheduled_for, in_turn = run.in_turn,
      }
      admit(new_id, fields, job, {name = id .. '-output', value = output})
    end
  end
end
