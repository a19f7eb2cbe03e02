-- Nodes' heartbeats and edits of the policies. docs/reloading.md describes the keys.
-- Times are in milliseconds. It uses only commands that docs/redis.md grants.
local nodes, edits, history, edit, node = unpack(KEYS)
local action, id, base, known, text = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4]), ARGV[5]
local most_history, most_nodes = tonumber(ARGV[6]), tonumber(ARGV[7])

local node_life, edit_life = 10000, 30 * 86400000

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function members(key)
  return redis.call('ZRANGEBYSCORE', key, '-inf', '+inf')
end

-- 0 if there is no edit, or if either of its keys was evicted.
local function stored_serial()
  local serial = tonumber(redis.call('ZSCORE', edits, base))
  return serial and redis.call('STRLEN', edit) > 0 and serial or 0
end

local function news()
  local serial = stored_serial()
  return serial, serial > known and redis.call('GET', edit) or nil
end

local function next_serial()
  local later = redis.call('ZRANGEBYSCORE', history, now, '+inf', 'WITHSCORES')
  return math.max(now, known + 1, (tonumber(later[#later]) or 0) + 1)
end

local function remember(serial)
  redis.call('ZADD', history, serial, text)
  redis.call('PEXPIRE', history, edit_life)
  local extra = redis.call('ZCOUNT', history, '-inf', '+inf') - most_history
  if extra > 0 then
    local oldest = redis.call('ZRANGEBYSCORE', history, '-inf', '+inf', 'LIMIT', 0, extra)
    redis.call('ZREM', history, unpack(oldest))
  end
end

local function store(serial)
  redis.call('PSETEX', edit, edit_life, text)
  redis.call('ZADD', edits, serial, base)
  redis.call('PEXPIRE', edits, edit_life)
  remember(serial)
  return serial
end

-- Takes this node off the list, and returns the bases of the others, and its own if it was listed.
local function unlist()
  redis.call('ZREMRANGEBYSCORE', nodes, '-inf', now - node_life)
  local bases, own = {}, nil
  for _, member in ipairs(members(nodes)) do
    local its_id, its_base = member:match('^(%w*) ?(%w*)')
    if its_id == id then
      own = its_base
      redis.call('ZREM', nodes, member)
    else
      bases[its_base] = true
    end
  end
  return bases, own
end

local actions = {}

function actions.beat()
  local bases, own = unlist()
  local is_new_base = not bases[base] and own ~= base
  bases[base] = true
  redis.call('ZADD', nodes, now, id .. ' ' .. base)
  redis.call('PEXPIRE', nodes, node_life)
  redis.call('PSETEX', node, node_life, text)
  for _, edited in ipairs(members(edits)) do
    if not bases[edited] then redis.call('ZREM', edits, edited) end
  end
  for _, key in ipairs({ edits, history, edit }) do redis.call('PEXPIRE', key, edit_life) end
  return { is_new_base and 1 or 0, news() }
end

function actions.leave()
  unlist()
  redis.call('DEL', node)
end

function actions.nodes()
  return redis.call('ZRANGEBYSCORE', nodes, now - node_life, '+inf', 'LIMIT', 0, most_nodes)
end

function actions.edit()
  return { news() }
end

function actions.post()
  return stored_serial() <= known and store(next_serial()) or 0
end

function actions.restore()
  if stored_serial() < known then store(known) end
end

function actions.remember()
  remember(next_serial())
end

function actions.history()
  return members(history)
end

return actions[action]()
