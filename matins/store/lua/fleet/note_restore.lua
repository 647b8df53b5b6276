-- Records that the store has been restored from a backup.
--@include when_full
--@audited

audit('restore', {})
return answer()
