-- Gives a running run these files, in place of those that it had.
-- id; token; files: as JSON; hashes. Answers 1, or 0 if the token no longer holds.
--@include when_full
--@include runs

if not owns_run(arg.id, arg.token) then return answer(0) end
local old = read(K.run .. arg.id, 'file_hashes').file_hashes
take_files(arg.hashes)
release_files(old)
write(K.run .. arg.id, {files = arg.files, file_hashes = arg.hashes})
return answer(1)
