-- A key holds a section for each of a subject's limits, in any order. A section begins with a stamp,
-- which is the limit's tag plus the section's size, and the time until which it is kept. A limit
-- whose tag is 0 has its key to itself, at any size.
-- An operator's ban is a section with a negative stamp: then when it ends, and the limit's own, if any.
local SECTION_SIZES, SECTION_START, BAN_START, BANNED_AMOUNT = 2 ^ 20, 16, 24, 2 ^ 32

-- The first of a key's limits in this call has the key's number as its place, and each further one a
-- place after the keys. `rests` holds, by key, the sections that no place has taken. A place's value
-- is at first a guess at its own section, which its kernel checks.
local values = (input[2] == 1 or #KEYS == 0) and {} or call('MGET', unpack(KEYS))
local rests, key_count = input[3] > input[5] and sized(#KEYS) or {}, #KEYS
-- A further place's key is at this position in `input`, plus the place.
local further = input[5] - key_count - 1

-- The tag and size of the section after `offset`, and its expiry. Nothing if there is none.
local function section_at(value, offset)
  if offset + SECTION_START > #value then return end
  local stamp, kept = unpack_bytes('<dd', value, offset + 1)
  if stamp < 0 then stamp = -stamp end
  local size = stamp % SECTION_SIZES
  if size >= SECTION_START and offset + size <= #value then return stamp - size, size, kept end
end

-- Narrows a place's value to its own section or false, and returns that.
local function take_own(value, tag, place)
  if tag == 0 or not value then return value end
  local key = place > key_count and input[further + place] or place
  value = value .. (rests[key] or '')
  local offset, found, size = 0, section_at(value, 0)
  while found and found ~= tag do
    offset = offset + size
    found, size = section_at(value, offset)
  end
  local own, rest = false, value
  if found then own, rest = sub(value, offset + 1, offset + size), sub(value, offset + size + 1) end
  if found and offset > 0 then rest = sub(value, 1, offset) .. rest end
  values[place], rests[key] = own, rest ~= '' and rest or nil
  return own
end

-- When a section's ban ends, if it has one, and the limit's own section or false.
local function split_ban(section)
  if not section or #section < BAN_START then return nil, section end
  local stamp, _, ends = unpack_bytes('<ddd', section)
  if stamp >= 0 then return nil, section end
  return ends, #section > BAN_START and sub(section, BAN_START + 1)
end

-- The step of `kernel` for a value that is not just its own section. What follows a ban is never
-- written in place, and what the kernel cannot read counts as nothing.
local function set_apart(kernel, value, terms, action, place)
  local own = take_own(value, input[terms + 4], place)
  if own ~= value then return kernel(own, terms, action, place) end
  local ends, under = split_ban(own)
  if ends and now < ends then return false, ends - now, BANNED_AMOUNT end
  local fits, time, amount, update = kernel(ends and under, terms, action, place)
  return fits, time, amount, update
end

-- The sections that are still to be kept, and for how many milliseconds the last of them is.
local function without_lapsed(value)
  local offset, longest = 0, now
  while offset < #value do
    local _, size, kept = section_at(value, offset)
    if size and kept > now then
      offset, longest = offset + size, math.max(longest, kept)
    else
      value = sub(value, 1, offset) .. (size and sub(value, offset + size + 1) or '')
    end
  end
  return value, math.ceil((longest - now) / 1000)
end

