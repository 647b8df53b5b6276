-- Notes where a web role listens, for the links that other roles make.
-- url.
--@include when_full

redis.call('SET', K.web_address, arg.url)
return answer()
