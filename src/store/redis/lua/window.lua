-- The twin of kernel/window.hpp.
-- Terms: a limit's, then count, per, width, cost, max_wait, and three times at which the calendar
-- closes a window, or zeros.
-- Section: a header with the stamp and expiry, the newest cell, the total and the offset of the
-- oldest other cell; then the other cells, oldest first. Of a long log, `value` is the header alone,
-- and the update is PARTIAL: the header, and any cell to append.
local HEADER, HEADER_SIZE = '<dddIII', 36
local CELL, CELL_SIZE = '<dI', 12

local page, page_key, page_offset = '', nil, 0

local function cell_at(value, place, offset)
  if offset < #value then return unpack_bytes(CELL, value, offset + 1) end
  local key = KEYS[place]
  if key ~= page_key or offset < page_offset or offset >= page_offset + #page then
    page, page_key, page_offset = call('GETRANGE', key, offset, offset + 32 * CELL_SIZE - 1), key, offset
  end
  return unpack_bytes(CELL, page, offset - page_offset + 1)
end

-- `older` is the live cells before the newest.
local function refund_window(newest_at, newest, total, older, terms)
  local receipt, width, cost = input[terms + 3], math.max(input[terms + 8], 1), input[terms + 9]
  local cells = older .. pack(CELL, newest_at, newest)
  local offset = #older
  while offset > 0 and cell_at(cells, nil, offset - CELL_SIZE) >= receipt do
    offset = offset - CELL_SIZE
  end
  local at, held = cell_at(cells, nil, offset)
  if at < receipt or at - receipt >= width or receipt <= now - input[terms + 7] then return nil end

  local taken = math.min(cost, held)
  if taken == total then return '' end
  local kept = taken < held and pack(CELL, at, held - taken) or ''
  cells = sub(cells, 1, offset) .. kept .. sub(cells, offset + CELL_SIZE + 1)
  newest_at, newest = cell_at(cells, nil, #cells - CELL_SIZE)
  local stamp = input[terms + 4] + HEADER_SIZE + #cells - CELL_SIZE
  local header = pack(HEADER, stamp, now + input[terms + 5], newest_at, newest, total - taken, HEADER_SIZE)
  return header .. sub(cells, 1, -CELL_SIZE - 1)
end

local function window(value, terms, action, place)
  local tag, per, cost = input[terms + 4], input[terms + 7], input[terms + 9]
  local horizon, size = now - per, value and #value or 0
  local stamp, kept, newest_at, newest, total, head
  if size >= HEADER_SIZE then stamp, kept, newest_at, newest, total, head = unpack_bytes(HEADER, value) end
  local is_partial = false
  if stamp ~= tag + size and size > 0 then
    is_partial = size == HEADER_SIZE and total > newest
    if not is_partial then return set_apart(window, value, terms, action, place) end
  end
  if size == 0 or newest_at <= horizon then
    if action ~= SPEND then return true, 0, 0 end
    local opens = now
    if input[terms + 13] > now then
      for closes = terms + 13, terms + 11, -1 do
        if input[closes] > now then opens = input[closes] - per end
      end
    end
    local update = pack(HEADER, tag + HEADER_SIZE, now + input[terms + 5], opens, cost, cost, HEADER_SIZE)
    return true, opens - horizon, cost, update
  end

  local at, freed, changed = newest_at, newest, false
  while total > newest do
    at, freed = cell_at(value, place, head)
    if at > horizon then break end
    total, head, changed = total - freed, head + CELL_SIZE, true
    at, freed = newest_at, newest
  end
  if action == REFUND then
    return true, 0, 0, refund_window(newest_at, newest, total, sub(value, head + 1), terms)
  end

  local excess, pushed, offset = total + cost - input[terms + 6], '', head
  while freed < excess do
    if freed == total - newest then
      at, freed = newest_at, total
    else
      offset = offset + CELL_SIZE
      local cell_time, held = cell_at(value, place, offset)
      at, freed = cell_time, freed + held
    end
  end
  local fits = excess <= 0 or at - horizon <= input[terms + 10]
  if fits and action == SPEND then
    local width, due = input[terms + 8], excess > 0 and at + per or now
    if newest_at >= due or (width == 0 and newest_at + per > due) then
      newest = newest + cost
    elseif due - newest_at < width and newest_at >= due - due % width then
      if total == newest and excess <= 0 then at = due end
      newest_at, newest = due, newest + cost
    else
      pushed, newest_at, newest = pack(CELL, newest_at, newest), due, cost
    end
    total, changed = total + cost, true
  end

  if not changed then return fits, at - horizon, total end
  if is_partial then
    local header = pack(HEADER, stamp + #pushed, now + input[terms + 5], newest_at, newest, total, head)
    return fits, at - horizon, total, header .. pushed, PARTIAL
  end
  local how = IN_PLACE
  if head > HEADER_SIZE or newest_at + per > kept then
    how, stamp, kept = false, stamp + HEADER_SIZE - head, now + input[terms + 5]
  end
  local update = pack(HEADER, stamp + #pushed, kept, newest_at, newest, total, HEADER_SIZE)
  if total > newest then update = update .. sub(value, head + 1) .. pushed end
  return fits, at - horizon, total, update, how
end

-- A key that may hold a long log: whole if it is short, holds more than the log, or is mostly lapsed,
-- which compacts it; and otherwise its header. So a call costs the same at any length.
local function read_log(key, tag)
  local size = call('STRLEN', key)
  if size > 1024 then
    local header = call('GETRANGE', key, 0, HEADER_SIZE - 1)
    local stamp, _, _, newest, total, head = unpack_bytes(HEADER, header)
    if stamp == tag + size and total > newest and head * 2 < size then return header end
  end
  return call('GET', key)
end

local function write_log(key, update, lifetime)
  call('SETRANGE', key, 0, sub(update, 1, HEADER_SIZE))
  call('APPEND', key, sub(update, HEADER_SIZE + 1))
  call('PEXPIRE', key, lifetime)
  page_key = nil
end
