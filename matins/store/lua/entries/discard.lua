-- Deletes entries that their owner does not want sent: dead ones, and those that wait for credentials.
-- Their runs keep the output. ids. Answers those that were deleted.
--@include when_full
--@audited
--@include discarding

local discarded = {}
for _, id in ipairs(arg.ids) do
  local entry = read(K.entry .. id, 'state', 'lane')
  local waits = (entry.state == 'pending' or entry.state == 'retrying') and read(K.lane .. entry.lane, 'rejected_since').rejected_since
  if entry.state == 'dead' or waits then
    audit_of('discard', K.entry, id)
    discard_entry(id)
    discarded[#discarded + 1] = id
  end
end
return answer(discarded)
