-- Reads what has gone wrong lately with jobs that have no open incident: the latest failed run or closed incident of each.
-- span: how far back to look; reach: how many runs, and as many incidents, to look at; failures, closed: their indexes.
-- Answers [{job id, its name, run id, the run's error, a closed incident's JSON, when, failed runs, 1 if it is over}].
--@no-replica-wait

local found, by_job, only_gaps = {}, {}, {}
local function row_of(job_id)
  if job_id and by_job[job_id] == nil then
    local shown = exists(K.job .. job_id) and not redis.call('ZSCORE', K.failing, job_id)
    by_job[job_id] = shown and {job_id, '', '', '', '', 0, 0, 1}
    if shown then found[#found + 1] = by_job[job_id] end
  end
  return job_id and by_job[job_id]
end

local runs = redis.call('ZREVRANGEBYSCORE', arg.failures, '+inf', (now - arg.span) * 1000, 'WITHSCORES', 'LIMIT', 0, arg.reach)
for place = 1, #runs, 2 do
  local row = row_of(read(K.run .. runs[place], 'job_id').job_id)
  -- A gap that was made up for says less than a failure before it.
  if row and (row[7] == 0 or only_gaps[row] and read(K.run .. runs[place], 'state').state ~= 'missed') then
    local run = read(K.run .. runs[place], 'job_name', 'error', 'of_incident', 'state')
    local missed = read(K.job .. row[1], 'last_status').last_status == 'missed' and not run.of_incident
    row[2], row[3], row[4] = run.job_name or '', runs[place], run.error or ''
    row[6], row[8] = math.floor(runs[place + 1] / 1000), missed and 0 or 1
    only_gaps[row] = run.state == 'missed' and not missed
  end
  if row then row[7] = row[7] + 1 end
end

for _, name in ipairs(redis.call('ZREVRANGE', arg.closed, 0, arg.reach - 1)) do
  local closed = read(K.closed_incident .. name, 'job_id', 'at')
  if (tonumber(closed.at) or 0) < now - arg.span then break end
  local row = row_of(closed.job_id)
  if row and row[6] == 0 then row[5], row[6] = read(K.closed_incident .. name, 'json').json, tonumber(closed.at) end
end
return answer(found)
