-- The script is this file, the kernels and batch.lua, in that order. batch.cpp writes its input and
-- reads its reply. Every number is a whole one under 2^53, so that doubles hold it exactly.

local call, pack, unpack_bytes, sub = redis.call, struct.pack, struct.unpack, string.sub
local type, fmod = type, math.fmod

-- ARGV[1] is a list of doubles: a header, the terms, then the groups.
local input = { unpack_bytes('<' .. string.rep('d', #ARGV[1] / 8), ARGV[1]) }

local now = input[1]
if now < 0 then
  local time = call('TIME')
  now = time[1] * 1000000 + time[2]
end

-- A kernel is `step(value, terms, action, key)`. `value` is the key's string or false, and `terms`
-- is where the limit and the cost begin in `input`. It returns a reading (fits, time, amount), and
-- an update if there is one: a new value, '' to delete the key, or for a key that is no string a
-- function. A last result may say how a value is to be written. It writes nothing.
-- A limit's value holds the time until which its key is kept. While that is long enough, the value
-- is overwritten IN_PLACE, which spares Redis all work on the expiry.
local IN_PLACE, PARTIAL = 1, 2
local function new_expiry(terms) return now + ARGV[input[terms + 1]] * 1000 end

local SPEND, LOOK, REFUND, CLEAR, STRIKE, RENEW, INSPECT, RESET, BAN = 0, 1, 2, 3, 4, 5, 6, 7, 8

-- An operator's ban follows a limit's value, and makes its size odd: when it ends, and a mark.
-- Returns that end, if there is one, and the limit's own value.
local BANNED_AMOUNT = 4294967296
local function split_ban(value)
  if not value or #value % 2 == 0 or #value < 11 or sub(value, -3) ~= 'ban' then return nil, value end
  return unpack_bytes('<d', value, #value - 10), sub(value, 1, -12)
end

-- The step of `kernel` for a value that is not its own alone. What follows a ban is never in place.
local function under_ban(kernel, value, terms, action, key)
  local ends, own = split_ban(value)
  if ends and now < ends then return false, ends - now, BANNED_AMOUNT end
  local fits, time, amount, update = kernel(ends and own ~= '' and own, terms, action, key)
  return fits, time, amount, update
end
