-- Adds one model call to its run's totals and to the day's. The money is spent whoever holds the run now.
-- id; account: the job whose budget pays; call: names the call, so that a repeat adds nothing; input; output; cost?, in millionths of a dollar.
--@include when_full
--@include events

local key, day = K.run .. arg.id, K.spent .. math.floor(now / 86400000)
local run = read(key, 'job_id', 'charged')
if not run.job_id or run.charged == arg.call then return answer() end

redis.call('HSET', key, 'charged', arg.call)
redis.call('HINCRBY', key, 'input_tokens', arg.input)
redis.call('HINCRBY', key, 'output_tokens', arg.output)
if arg.cost then redis.call('HINCRBY', key, 'micros', arg.cost) else redis.call('HSET', key, 'unpriced', 1) end
count(run.job_id, 'tokens input', arg.input)
count(run.job_id, 'tokens output', arg.output)
count(run.job_id, 'micros', arg.cost or 0)
for _, who in ipairs({arg.account .. ':', 'tenant ' .. (tenant_of(run.job_id) or 'default') .. ':', ''}) do
  redis.call('HINCRBY', day, who .. 'tokens', arg.input + arg.output)
  redis.call('HINCRBY', day, who .. 'cost', arg.cost or 0)
end
redis.call('EXPIRE', day, 2 * 86400)
return answer()
