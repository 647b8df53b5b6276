-- Reads a page of a run's steps, and one of their values.
-- id; steps?, values?: each a cursor of HSCAN, unless that hash is not wanted. Answers both pages as HSCAN gives them.
--@batched
--@no-replica-wait

local function page(key, cursor) return cursor and redis.call('HSCAN', key, cursor, 'COUNT', 200) or {'0', {}} end
return answer({page(K.steps .. arg.id, arg.steps), page(K.step_values .. arg.id, arg.values)})
