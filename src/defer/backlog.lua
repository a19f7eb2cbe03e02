-- One policy's deferred calls. docs/defer.md describes the keys. Times are in milliseconds.
local stream, records, lines, due, turns, ends = unpack(KEYS)
local max_backlog, max_bytes = tonumber(ARGV[1]), tonumber(ARGV[2])
local max_age, lease, repeat_safe = tonumber(ARGV[3]), tonumber(ARGV[4]), ARGV[5] == '1'

local day = 86400000
local keep_aside, keep_ended, most_ended = 7 * day, day, 100000
-- How long after its turn a call is still waited for, as nodes only poll.
local grace = 500
-- Bounds the work of one call.
local batch = 100

local time = redis.call('TIME')
local now = time[1] * 1000 + time[2] / 1000
local changed = false

local function load(id)
  local packed = redis.call('HGET', records, id)
  return packed and cmsgpack.unpack(packed)
end

local function save(call)
  changed = true
  redis.call('HSET', records, call.id, cmsgpack.pack(call))
end

local function first_in(line)
  local place = redis.call('ZRANGEBYLEX', lines, '[' .. line, '(' .. line .. '~', 'LIMIT', 0, 1)[1]
  return place and place:sub(-32)
end

local function schedule(call, at)
  redis.call('ZADD', due, math.min(at, call.since + max_age), call.id)
end

-- The last turn given out on a limit's key, unless that is over.
local function last_turn(key)
  local last = tonumber(redis.call('ZSCORE', turns, key))
  return last and last + grace > now and last
end

-- Calls that wait for one key are spaced out, so that they do not all ask for each permit.
local function take_turn(call, key, spacing, wait)
  local at = wait > 0 and now + wait or 0
  local last = last_turn(key)
  at = last and math.max(at, last + spacing) or math.max(at, now)
  if key ~= '' then redis.call('ZADD', turns, math.min(at, call.since + max_age), key) end
  schedule(call, at)
end

local function join_line(call)
  call.state, call.since, call.owner, call.status, call.tries = 'queued', now, nil, nil, nil
  local serial = redis.call('HINCRBY', records, '#joined', 1)
  call.place = string.format('%s%016d%s', call.line, serial, call.id)
  redis.call('ZADD', lines, 0, call.place)
  save(call)
  return first_in(call.line) == call.id
end

local function leave_line(call)
  redis.call('ZREM', due, call.id)
  redis.call('ZREM', lines, call.place)
  local successor = first_in(call.line)
  if successor then redis.call('ZADD', due, 'NX', now, successor) end
end

local function set_aside(call, status)
  leave_line(call)
  call.state, call.doubtful, call.status = 'set_aside', true, status
  redis.call('ZADD', due, now + keep_aside, call.id)
  save(call)
end

local function finish(call, state, status)
  leave_line(call)
  redis.call('XDEL', stream, call.entry)
  redis.call('HINCRBY', records, '#bytes', -call.bytes)
  redis.call('ZADD', ends, now, call.id)
  save({ id = call.id, state = state, status = status, since = call.since })
end

local function forget_old()
  local surplus = redis.call('ZCARD', ends) - most_ended
  local old = math.max(redis.call('ZCOUNT', ends, 0, now - keep_ended), surplus)
  if old > 0 then
    local ids = redis.call('ZRANGE', ends, 0, math.min(old, batch) - 1)
    redis.call('HDEL', records, unpack(ids))
    redis.call('ZREM', ends, unpack(ids))
  end
  redis.call('ZREMRANGEBYSCORE', turns, 0, now - grace)
end

local function describe(call)
  return { call.id, call.state, call.status or 0, math.floor(now - call.since) }
end

local function owned(id, owner)
  local call = load(id)
  return call and call.owner == owner and call
end

local actions = {}

-- Which of these keys calls wait for, from 1; or -1 if only the line has calls; or 0.
function actions.ahead(line, ...)
  for i, key in ipairs({ ... }) do
    if last_turn(key) and redis.call('ZCARD', lines) > 0 then return i end
  end
  return first_in(line) and -1 or 0
end

function actions.add(id, sealed, line, key, spacing, wait)
  local bytes = tonumber(redis.call('HGET', records, '#bytes')) or 0
  if redis.call('XLEN', stream) >= max_backlog or bytes + #sealed > max_bytes then return 0 end
  local entry = redis.call('XADD', stream, '*', 'id', id, 'sealed', sealed)
  redis.call('HINCRBY', records, '#bytes', #sealed)
  local call = { id = id, entry = entry, line = line, bytes = #sealed }
  if join_line(call) then take_turn(call, key, tonumber(spacing), tonumber(wait)) end
  return 1
end

-- Returns the ids that it expired and set aside, each after a space, then the next call that is due, if any.
function actions.take(owner)
  forget_old()
  local expired, aside = '', ''
  for _ = 1, batch do
    local id = redis.call('ZRANGEBYSCORE', due, 0, now, 'LIMIT', 0, 1)[1]
    if not id then break end
    local call = load(id)
    local entry = call and call.entry and redis.call('XRANGE', stream, call.entry, call.entry)[1]
    if not (call and call.entry) then
      redis.call('ZREM', due, id)
    elseif call.state == 'delivering' and not repeat_safe then
      set_aside(call)
      aside = aside .. ' ' .. id
    elseif not entry or call.state == 'set_aside' or now >= call.since + max_age then
      finish(call, 'expired')
      expired = expired .. ' ' .. id
    else
      -- An owner that is still named has crashed, perhaps holding the call's idempotency key.
      call.doubtful = call.doubtful or call.owner ~= nil
      call.state, call.owner = 'queued', owner
      save(call)
      redis.call('ZADD', due, now + lease, id)
      return { expired, aside, id, entry[2][4], call.doubtful and 1 or 0, call.tries or 0 }
    end
  end
  return { expired, aside }
end

function actions.renew(id, owner)
  local call = owned(id, owner)
  if not call or call.state == 'set_aside' then return 0 end
  redis.call('ZADD', due, now + lease, id)
  return 1
end

function actions.begin(id, owner)
  if actions.renew(id, owner) == 0 then return 0 end
  local call = load(id)
  call.state = 'delivering'
  save(call)
  return 1
end

function actions.postpone(id, owner, key, spacing, wait, doubtful)
  local call = owned(id, owner)
  if not call or call.state == 'set_aside' then return 0 end
  call.state, call.owner, call.doubtful = 'queued', nil, call.doubtful or doubtful == '1'
  if doubtful == '1' then call.tries = (call.tries or 0) + 1 end
  save(call)
  take_turn(call, key, tonumber(spacing), tonumber(wait))
  return 1
end

-- An owner that was taken for dead may still tell the outcome of a call that was set aside.
function actions.settle(id, owner, state, status)
  local call = owned(id, owner)
  if not call then return 0 end
  status = tonumber(status)
  if state == 'set_aside' then set_aside(call, status) else finish(call, state, status) end
  return 1
end

function actions.find(id)
  local call = load(id)
  return call and describe(call) or {}
end

function actions.list(cursor)
  local page = redis.call('HSCAN', records, cursor, 'MATCH', '[^#]*', 'COUNT', 500)
  local found = { page[1] }
  for i = 2, #page[2], 2 do
    local call = cmsgpack.unpack(page[2][i])
    if call.entry then found[#found + 1] = describe(call) end
  end
  return found
end

function actions.retry(id)
  local call = load(id)
  if not call or call.state ~= 'set_aside' then return 0 end
  redis.call('ZREM', due, id)
  if join_line(call) then schedule(call, now) end
  return 1
end

function actions.drop(id)
  local call = load(id)
  if not call or (call.state ~= 'queued' and call.state ~= 'set_aside') then return 0 end
  finish(call, 'dropped')
  return 1
end

local result = actions[ARGV[6]](unpack(ARGV, 7))
if changed then
  for _, key in ipairs(KEYS) do redis.call('PEXPIRE', key, max_age + keep_aside + keep_ended) end
end
return result
