local function migrate_lane(lane)
  rename_fields(K.lane .. lane, {gates = 'endpoints', hold = 'not_before'})
  rename_fields(K.entry .. lane, {standing = 'outage_of'})  -- an outage notice has its lane's id
end
