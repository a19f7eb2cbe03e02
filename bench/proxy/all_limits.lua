-- For Redis: several fixed windows in one call. ARGV holds each key's period and count.
for i, key in ipairs(KEYS) do
  local spent = redis.call("INCR", key)
  if spent == 1 then redis.call("EXPIRE", key, ARGV[2 * i - 1]) end
  if spent > tonumber(ARGV[2 * i]) then return 0 end
end
return 1
