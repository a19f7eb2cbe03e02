-- The usual fixed window. ARGV[1] is its length in seconds.
local spent = redis.call("INCR", KEYS[1])
if spent == 1 then redis.call("EXPIRE", KEYS[1], ARGV[1]) end
return spent
