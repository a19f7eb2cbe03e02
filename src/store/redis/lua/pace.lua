-- The twin of kernel/pace.hpp and kernel/warm.hpp.
-- Terms: a limit's, then count, per, burst, capacity (whole, part), price (whole, part), max_wait,
-- warm_up.
-- Section: the stamp and expiry, the time when the bucket is full, its remainder, and the count and
-- period that wrote them; then for a bucket that warms up, its warmth.
local PACE, PACE_SIZE = '<dddIId', 40

-- (a * b + extra) / divisor and its remainder, by doubling, since the product may pass 2^53.
local function multiply_divide(a, b, extra, divisor)
  local whole, part = 0, 0
  local function add(number)
    local remainder = math.fmod(number, divisor)
    whole, part = whole + (number - remainder) / divisor, part + remainder
    if part >= divisor then whole, part = whole + 1, part - divisor end
  end
  for power = 52, 0, -1 do
    whole = whole * 2
    add(part)
    if b >= 2 ^ power then
      b = b - 2 ^ power
      add(a)
    end
  end
  add(extra)
  return whole, part
end

-- Returns the new debt, or nil and the overdraft.
local function convert(whole, part, from_count, from_per, terms)
  local count, per = input[terms + 6], input[terms + 7]
  local permits, rest = multiply_divide(whole, from_count, part, from_per)
  local burst = input[terms + 8]
  local is_over = permits > burst or (permits == burst and rest > 0)
  if is_over and multiply_divide(per, from_count, 0, count) >= from_per then
    return nil, whole - multiply_divide(burst, from_per, 0, from_count) + 1
  end
  local fraction = multiply_divide(rest, per, from_per - 1, from_per)
  return multiply_divide(permits, per, fraction, count)
end

local function refund_pace(whole, part, terms)
  local has_queue = input[terms + 13] > 0 and whole > input[terms + 9]
  if has_queue and input[terms + 3] < now + whole then return whole, part end
  local back, back_part = input[terms + 11], input[terms + 12]
  local unfilled = input[terms + 3] - now
  local is_exact = unfilled >= whole or (unfilled == back and
    select(2, multiply_divide(whole, input[terms + 6], part, input[terms + 7])) == 0)
  if back >= unfilled and not is_exact then back, back_part = math.max(unfilled, 0), 0 end
  whole, part = whole - back, part - back_part
  if part < 0 then whole, part = whole - 1, part + input[terms + 6] end
  if whole < 0 then return 0, 0 end
  return whole, part
end

local function pace(value, terms, action, place)
  local count, per = input[terms + 6], input[terms + 7]
  local warm_up = input[terms + 14]
  local size = warm_up > 0 and PACE_SIZE + 8 or PACE_SIZE
  local stamp = input[terms + 4] + size
  local whole, part, changed, full_at, kept, warmth = 0, 0, false, now, 0, 0
  if value and #value == size then
    local stored_stamp, stored_part, stored_count, stored_per
    stored_stamp, kept, full_at, stored_part, stored_count, stored_per = unpack_bytes(PACE, value)
    if stored_stamp ~= stamp then return set_apart(pace, value, terms, action, place) end
    if warm_up > 0 then warmth = unpack_bytes('<d', value, PACE_SIZE + 1) end
    if full_at >= now then
      whole, part = full_at - now, stored_part
      if stored_count ~= count or stored_per ~= per then
        whole, part = convert(whole, part, stored_count, stored_per, terms)
        if not whole then return action == REFUND, input[terms + 9] + part, input[terms + 10] end
        changed, full_at = true, now + whole
      end
    end
  elseif value and value ~= '' then
    return set_apart(pace, value, terms, action, place)
  end

  local fits = true
  if action == REFUND then
    changed = whole + part > 0
    whole, part = refund_pace(whole, part, terms)
  else
    local after, after_part = whole + input[terms + 11], part + input[terms + 12]
    if after_part >= count then after, after_part = after + 1, after_part - count end
    local capacity = input[terms + 9] + input[terms + 13]
    fits = after < capacity or (after == capacity and after_part <= input[terms + 10])
    if fits and action == SPEND then whole, part, changed = after, after_part, true end
  end
  if not changed then return fits, whole, part end
  if warm_up == 0 then
    local how = now + whole < kept and IN_PLACE
    local update = pack(PACE, stamp, how and kept or now + input[terms + 5], now + whole, part, count, per)
    return fits, whole, part, update, how
  end

  local owed = whole
  if fits and action == SPEND then
    warmth = math.min(math.max(warmth - math.abs(full_at - now), 0), warm_up)
    owed = whole + math.floor(2 * input[terms + 11] * (warm_up - warmth) / warm_up)
    warmth = warmth + owed
  end
  local update = pack(PACE .. 'd', stamp, now + input[terms + 5], now + owed, part, count, per, warmth)
  return fits, whole, part, update
end
