-- A lane that was cut off in mid-send may have no entry left that leads to it.
--@include migrating
--@include lanes_to_2
return migrate_each(migrate_lane)
