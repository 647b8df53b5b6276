-- Reads one key. Unlike a plain command, it gets a key of the wrong type out of the way.
-- command: its words. Answers {the reply}.
--@no-replica-wait
return answer({redis.call(unpack(arg.command))})
