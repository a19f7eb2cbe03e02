-- For nginx: one limit on the address, and two on the phone number in a JSON body.
local cjson = require("cjson.safe")
local redis = require("nginx.redis")

-- Returns a function that calls the script in this file, which is sent to Redis only once.
local function script(path)
  local file = assert(io.open(path))
  local source, digest = file:read("*a"), nil
  file:close()
  return function(connection, ...)
    digest = digest or assert(connection:script("load", source))
    return assert(connection:evalsha(digest, ...))
  end
end

return function(settings)
  local periods = { 60, 60, 86400 }
  local counts = { settings.plenty, settings.count, settings.count }
  local classic = script(settings.files .. "/../redis/classic.lua")
  local all_limits = script(settings.files .. "/all_limits.lua")
  local sms = {}

  local function read_keys()
    ngx.req.read_body()
    local body = cjson.decode(ngx.req.get_body_data() or "")
    local mobile = type(body) == "table" and body.mobile
    if type(mobile) ~= "string" then mobile = "" end
    return { "ip:" .. ngx.var.remote_addr, "minute:" .. mobile, "day:" .. mobile }
  end

  function sms.in_memory()
    local keys, spent = read_keys(), ngx.shared.counts
    for i = 1, #keys do
      if spent:incr(keys[i], 1, 0, periods[i]) > counts[i] then return ngx.exit(429) end
    end
  end

  local function on_redis(fits)
    return function()
      local keys, connection = read_keys(), redis:new()
      connection:set_timeout(1000)
      assert(connection:connect("127.0.0.1", settings.redis_port))
      local admitted = fits(connection, keys)
      connection:set_keepalive(60000, 128)
      if not admitted then return ngx.exit(429) end
    end
  end

  sms.classic_script = on_redis(function(connection, keys)
    for i = 1, #keys do
      if classic(connection, 1, keys[i], periods[i]) > counts[i] then return false end
    end
    return true
  end)

  sms.one_script = on_redis(function(connection, keys)
    return 1 == all_limits(connection, 3, keys[1], keys[2], keys[3],
      periods[1], counts[1], periods[2], counts[2], periods[3], counts[3])
  end)

  return sms
end
