-- Queues messages that a running run sends.
-- id; token; entries: as create_entry takes them. Answers 1, or 0 if the token no longer holds.
--@include when_full
--@include runs
--@include entries

if not owns_run(arg.id, arg.token) then return answer(0) end
for _, entry in ipairs(arg.entries) do create_entry(arg.id, entry) end
return answer(1)
