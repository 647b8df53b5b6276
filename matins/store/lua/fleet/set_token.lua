-- Stores a token's record under the digest of its secret, or with no record, revokes it.
-- digest; record?; name, tenant? and changes?: for the audit.
--@include when_full
--@audited
--@include format

if not has_format() then return 'empty' end
local changed = arg.record and redis.call('HSET', K.tokens, arg.digest, arg.record) or redis.call('HDEL', K.tokens, arg.digest)
if changed == 1 then audit(arg.record and 'create_token' or 'revoke_token', {subject = arg.name, tenant = arg.tenant, changes = arg.changes}) end
return answer()
