-- The script is this file, sections.lua, the kernels and batch.lua, in that order. batch.cpp writes
-- its input and reads its reply. Every number is a whole one under 2^53, so that doubles hold it exactly.

local call, pack, unpack_bytes, sub = redis.call, struct.pack, struct.unpack, string.sub

-- ARGV[1] is a list of doubles: a header, the terms, the further places, then the groups.
local input = { unpack_bytes('<' .. string.rep('d', #ARGV[1] / 8), ARGV[1]) }

local now = input[1]
if now < 0 then
  local time = call('TIME')
  now = time[1] * 1000000 + time[2]
end

-- A kernel is `step(value, terms, action, place)`. `value` is a string or false, `terms` is where the
-- limit and the cost begin in `input`, and `place` is the value's number, which for a key that holds
-- nothing else is the key's. It returns a reading (fits, time, amount), and an update if there is one:
-- a new value, '' to delete it, or for a key that is no string a function. A last result may say how a
-- value is to be written. It writes nothing.
-- All terms begin with the kernel, where in ARGV the lifetime (ms) is, and whether it vetoes. A limit's
-- go on with the receipt, the tag and the lifetime again, in microseconds.
-- A limit's value holds the time until which it is kept. While that is long enough, the value is
-- overwritten IN_PLACE, which spares Redis all work on the expiry.
local IN_PLACE, PARTIAL = 1, 2

local SPEND, LOOK, REFUND, CLEAR, STRIKE, RENEW, INSPECT, RESET, BAN = 0, 1, 2, 3, 4, 5, 6, 7, 8

-- A table with room for this many, since growing one costs more than the decisions do.
local function sized(size) return { unpack(KEYS, -size, -1) } end

