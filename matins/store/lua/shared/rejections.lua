-- While a lane's credentials are rejected, each job with an entry in it has an incident. The scripts note
-- which jobs those are, and a beat opens and closes the incidents.

local SURVEYED_ENTRIES = 2000

-- Word about a delivery opens no incident of its own.
local function note_rejected(lane, id)
  local entry = read(K.entry .. id, 'job_id', 'kind')
  if (entry.job_id or '') ~= '' and entry.kind ~= 'delivery_notice' and redis.call('HSETNX', K.rejected_jobs .. lane, entry.job_id, id) == 1 then
    redis.call('SADD', K.rejections, lane .. ' ' .. entry.job_id)
  end
end

local function review_rejected(lane)
  for _, job_id in ipairs(redis.call('HKEYS', K.rejected_jobs .. lane)) do
    redis.call('SADD', K.rejections, lane .. ' ' .. job_id)
  end
end

local function survey_rejected(lane)
  review_rejected(lane)
  local ids = redis.call('ZRANGE', K.lane_entries .. lane, 0, SURVEYED_ENTRIES - 1)
  if #ids < SURVEYED_ENTRIES then redis.call('DEL', K.rejected_jobs .. lane) end
  for _, id in ipairs(ids) do note_rejected(lane, id) end
end

local function end_rejection(lane)
  review_rejected(lane)
  redis.call('DEL', K.rejected_jobs .. lane)
  redis.call('ZREM', K.rejected, lane)
  redis.call('HDEL', K.lane .. lane, 'rejected_since', 'rejection', 'mended')
end
