--@include events

-- A message is tracked from the step that calls for it to the claim that answers it.

-- What kombu keeps in Redis for a task of Celery's protocol 2. It is written here so that a broker which is the
-- store itself gets it in the same step, with no round trip. Ids and queues hold nothing that JSON escapes.
local function envelope(queue, id, title, sent_at)
  local headers = '"task":"matins.deliver","id":"' .. id .. '-' .. stamp .. '"'
  if queue ~= 'deliveries' then headers = '"task":"matins.run","id":"' .. id .. '","shadow":' .. cjson.encode(title or '') end
  return '{"body":"[[\\"' .. id .. '\\",\\"' .. queue .. '\\",' .. sent_at .. '],{},{}]","content-type":"application/json",'
    .. '"content-encoding":"utf-8","headers":{"lang":"py",' .. headers .. '},"properties":{"delivery_tag":"'
    .. id .. stamp .. '","delivery_info":{"exchange":"","routing_key":"' .. queue .. '"}}}'
end

local known_queues = {}

local function note_published(queue, id)
  redis.call('ZADD', K.published .. queue, stamp, id)
  known_queues[queue] = known_queues[queue] or redis.call('HSETNX', K.consumed, queue, 0)
end

-- An `urgent` message goes to the front. It has no stamp, since taking it says nothing of those that it passed.
local function dispatch(queue, id, title, urgent)
  local message = envelope(queue, id, title, urgent and '0' or stamp)
  if IS_BROKER then
    redis.call(urgent and 'RPUSH' or 'LPUSH', K.broker .. queue, message)
    note_published(queue, id)
  else
    redis.call('ZADD', K.outbox, stamp, queue .. ' ' .. id)
    messages[#messages + 1] = {queue, id, message, urgent and 1 or 0}
  end
end

-- run: its job_id, job_name, turn, attempt and woken. An offer or a second attempt has waited its turn, so no backlog delays it.
-- Runs that wake go to the back, or in a crowd of them the earliest would be the last to go on.
local function dispatch_as(queue, id, run) dispatch(queue, id, run.job_name or run.job_id, run.turn or run.attempt and not run.woken) end

local function forget_message(queue, id)
  if not IS_BROKER then redis.call('ZREM', K.outbox, queue .. ' ' .. id) end
  redis.call('ZREM', K.published .. queue, id)
end

-- Queues keep their order, so whatever was confirmed before this stamp has left the queue as well.
local function note_consumed(queue, sent_at)
  if sent_at <= now and sent_at > (tonumber(redis.call('HGET', K.consumed, queue)) or 0) then
    redis.call('HSET', K.consumed, queue, sent_at)
  end
end
