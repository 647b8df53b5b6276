-- After the clock has gone back, makes a job due sooner, unless it was changed or fired since the caller read it.
-- id; expected_revision; expected_due; revision; definition; due; fired_before?: where the span that has run ends, unless the
-- occurrences change; gaps: [{id, last?, count?}], what is left of the gaps that were recorded ahead of their time. Answers 1 or 0.
--@include when_full
--@include jobs
--@include retries

local old = read(K.job .. arg.id, 'revision', 'due')
if old.revision == arg.revision then return answer(1) end
if old.revision ~= arg.expected_revision or tonumber(old.due) ~= arg.expected_due then return answer(0) end

for _, gap in ipairs(arg.gaps) do
  if not gap.last then
    redis.call('LREM', K.kept .. arg.id, -1, gap.id)
    drop_run(gap.id, arg.id)
  elseif exists(K.run .. gap.id) then
    write(K.run .. gap.id, {['until'] = gap.last, count = gap.count})
  end
end
redis.call('HSET', K.definitions, arg.id, arg.definition)
if arg.fired_before then end_fired_span(arg.id, arg.fired_before, now) else forget_fired_spans(arg.id) end
set_due(arg.id, arg.due, {revision = arg.revision, state = 'scheduled'})
redis.call('PUBLISH', K.wake, '')
note_state(arg.id, 'scheduled')
return answer(1)
