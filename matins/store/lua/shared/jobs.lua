--@include arrivals
--@include listing

-- `fields` are written along with it.
local function set_due(id, due, fields)
  fields = fields or {}
  fields.due = due and due.occurrence or nil
  if next(fields) then write(K.job .. id, fields) end
  if due then
    add_to(K.due, id, due.fire_at, id)
  else
    redis.call('HDEL', K.job .. id, 'due')
    remove_from(K.due, id, id)
  end
end

-- Every occurrence from a job's `fired_since` up to its `due` has had a run. This ends that span at `before`, and starts
-- another at `since`. `fired` keeps the last 20 as "FROM BEFORE ...", in case the clock goes back into them.
local function end_fired_span(id, before, since)
  local job = read(K.job .. id, 'fired', 'fired_since', 'created_at')
  local spans, from = words(job.fired), job.fired_since or job.created_at
  if before and from and tonumber(from) < before then spans[#spans + 1], spans[#spans + 2] = from, before end
  write(K.job .. id, {fired = table.concat(spans, ' ', math.max(#spans - 39, 1)), fired_since = since})
end

-- For a job whose occurrences are now other ones.
local function forget_fired_spans(id)
  redis.call('HDEL', K.job .. id, 'fired')
  redis.call('HSET', K.job .. id, 'fired_since', now)
end

-- A follower's runs are made inside a script, which reads no definition, so its hash says what that needs.
-- follows: {leaders: as leaders_in reads them; wait: how long one waits for the others; title?}, or nil.
local function set_follows(id, follows)
  local old = read(K.job .. id, 'follows').follows
  if old then
    for _, leader in ipairs(leaders_in(old)) do redis.call('SREM', K.followers .. leader.id, id) end
    if old ~= (follows and follows.leaders) then drop_arrivals(id, old) end
    redis.call('HDEL', K.job .. id, 'follows', 'title', 'after_wait')
  end
  if follows then
    for _, leader in ipairs(leaders_in(follows.leaders)) do redis.call('SADD', K.followers .. leader.id, id) end
    write(K.job .. id, {follows = follows.leaders, title = follows.title, after_wait = follows.wait})
  end
end

-- owner: the restricted caller that made it, or nil.
local function set_owner(id, owner)
  local old = read(K.job .. id, 'owner').owner
  if old then
    redis.call('SREM', K.owned .. old, id)
    redis.call('HDEL', K.job .. id, 'owner')
  end
  if owner then
    redis.call('SADD', K.owned .. owner, id)
    redis.call('HSET', K.job .. id, 'owner', owner)
  end
end
