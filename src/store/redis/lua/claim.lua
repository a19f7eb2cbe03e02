-- The twins of kernel/claim.hpp, on Redis's own expiry.
-- Terms: the common ones, then where in ARGV the owner and a text are, then for slots the number of
-- holders, and for locks the number of the fence's key or 0.
-- A refused claim's reading is the time that it has left, and its amount a string: the record found.
-- Redis makes a script's functions anew for each call, so these are made only when one is needed.
local function claim_kernels()
  local OWNER_SIZE = 32

  local function time_left(key)
    local milliseconds = call('PTTL', key)
    if milliseconds == -2 then return nil end
    -- Another system's lock may have no expiry.
    return milliseconds == -1 and 1000000 or (milliseconds + 1) * 1000
  end

  -- Taken even when the group is only looked at.
  local function nonce(value, _, action)
    if action ~= SPEND and action ~= LOOK then return true, 0, 0 end
    if value then return false, 0, 0 end
    return true, 0, 0, '1'
  end

  -- Value: the owner, then the text, which is the record.
  local function record(value, terms, action, place)
    local owner, text = ARGV[input[terms + 3]], ARGV[input[terms + 4]]
    local is_free = not value or value == ''
    if action == SPEND or action == LOOK then
      if not is_free then return false, 0, sub(value, OWNER_SIZE + 1) end
      return true, 0, 0, action == SPEND and owner .. text
    end
    if action == INSPECT then
      if is_free then return true, 0, 0 end
      return false, time_left(KEYS[place]) or 0, sub(value, 1, OWNER_SIZE + 1)
    end
    local is_own = not is_free and sub(value, 1, OWNER_SIZE) == owner
    if action == REFUND then return is_own, 0, 0, is_own and '' end
    if text == '' then return is_own, 0, 0, is_own and value end
    return is_own or is_free, 0, 0, (is_own or is_free) and owner .. text
  end

  -- Redisson listens with SSUBSCRIBE on a cluster. A user who may not publish still releases.
  local function announce(channel)
    redis.pcall('PUBLISH', channel, '0')
    if input[4] == 1 then redis.pcall('SPUBLISH', channel, '0') end
  end

  local function digits(number) return string.format('%.0f', number) end

  -- Redisson's layout: a hash of one holding and its hold count. A holding's name is its owner, when
  -- it began, and the text, which for a release is the channel.
  local function lock(_, terms, action, place)
    local key, lifetime, owner = KEYS[place], ARGV[input[terms + 1]], ARGV[input[terms + 3]]
    if action == RENEW or action == REFUND then
      local is_own = sub(redis.pcall('HKEYS', key)[1] or '', 1, #owner) == owner
      return is_own, 0, 0, is_own and function()
        if action == RENEW then return call('PEXPIRE', key, lifetime) end
        call('DEL', key)
        announce(ARGV[input[terms + 4]])
      end
    end
    local left = time_left(key)
    if left and action == INSPECT then return false, left, redis.pcall('HKEYS', key)[1] or '' end
    if left or action ~= SPEND then return not left, left or 0, 0 end

    local fence_key = KEYS[input[terms + 5]]
    local last = fence_key and tonumber(redis.pcall('GET', fence_key))
    local fence = math.max((last or 0) + 1, now)
    return true, 0, fence, function()
      call('HSET', key, owner .. ':' .. digits(now) .. ':' .. ARGV[input[terms + 4]], '1')
      call('PEXPIRE', key, lifetime)
      if not fence_key then return end
      -- Redisson's own counter never expires, and is left so.
      if last and call('PTTL', fence_key) == -1 then return call('SET', fence_key, digits(fence)) end
      call('PSETEX', fence_key, '60000', digits(fence))
    end
  end

  -- A sorted set of owners, by when their leases end. The text is the channel.
  local function slot(_, terms, action, place)
    local key, lifetime, owner = KEYS[place], ARGV[input[terms + 1]], ARGV[input[terms + 3]]
    local function hold()
      call('ZADD', key, digits(now + lifetime * 1000), owner)
      call('ZREMRANGEBYSCORE', key, '0', digits(now))
      if call('PTTL', key) < tonumber(lifetime) then call('PEXPIRE', key, lifetime) end
    end
    if action == RENEW or action == REFUND then
      local is_own = (tonumber(call('ZSCORE', key, owner)) or 0) > now
      if action == RENEW then return is_own, 0, 0, is_own and hold end
      return is_own, 0, 0, is_own and function()
        call('ZREM', key, owner)
        announce(ARGV[input[terms + 4]])
      end
    end
    local live = digits(now + 1)
    local has_room = call('ZCOUNT', key, live, '+inf') < input[terms + 5]
    if has_room then return true, 0, 0, action == SPEND and hold end
    return false, call('ZRANGEBYSCORE', key, live, '+inf', 'WITHSCORES', 'LIMIT', '0', '1')[2] - now, 0
  end

  -- The text is the app.
  local function secret(_, terms, _, place)
    local found = redis.pcall('HGET', KEYS[place], ARGV[input[terms + 4]])
    return false, 0, type(found) == 'string' and found or ''
  end

  return { pace, window, ban, nonce, record, lock, slot, secret }
end
