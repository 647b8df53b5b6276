-- Finds the jobs whose incident about a lane's credentials is to be opened, repeated or closed.
-- limit. Answers, for each: {lane, job id, one of its entries that waits there or '', that entry's run,
-- its target, the lane's endpoints, the platform's answer}.
--@no-replica-wait

local found = {}
for _, member in ipairs(redis.call('SRANDMEMBER', K.rejections, arg.limit)) do
  local lane_id, job_id = unpack(words(member))
  local id = redis.call('HGET', K.rejected_jobs .. lane_id, job_id) or ''
  local entry, lane = read(K.entry .. id, 'run_id', 'target'), read(K.lane .. lane_id, 'endpoints', 'rejection')
  found[#found + 1] = {lane_id, job_id, id, entry.run_id or '', entry.target or '', lane.endpoints or '', lane.rejection or ''}
end
return answer(found)
