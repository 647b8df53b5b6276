-- How admission treats each source of runs.

-- requested: someone asked for it, so neither a hold nor a pause stops it.
-- waits_out_holds: its input will not come again. A hold skips any other run that was not requested.
-- previous: the job's field that names its last run of this kind. Only that run can be in its way under --overlap;
--   behind any other it waits.
-- in_turn: it waits for the runs before it, even if the job allows overlap, and --overlap never skips or replaces it.
-- awaited: someone waits for it, so it passes a run that only waits for a retry; a back-off can last an hour.
-- aside: it neither waits for the job's runs nor holds them up.
local TRIGGERS = {
  schedule = {previous = 'previous'},
  after = {previous = 'previous_after'},
  catch_up = {in_turn = true},
  event = {waits_out_holds = true},
  backfill = {requested = true, in_turn = true},
  manual = {requested = true, awaited = true},
  retry = {requested = true, awaited = true},
  reply = {requested = true, aside = true},
  enqueue = {requested = true},
}
local AFTER_IN_TURN = {in_turn = true, waits_out_holds = true}  -- down a chain from a backfill or a catch-up

-- A later release may have more.
local function trigger_of(run) return TRIGGERS[run.trigger] or {} end
