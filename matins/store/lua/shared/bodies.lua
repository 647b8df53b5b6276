--@include sharing
-- An entry's body, if it is not in its message: a result's is its run's output, and a long one is shared by its targets.
local function body_of(id)
  local entry = read(K.entry .. id, 'body', 'in_output', 'run_id')
  return entry.in_output and redis.call('GET', K.output .. entry.run_id) or shared(entry.body)
end
