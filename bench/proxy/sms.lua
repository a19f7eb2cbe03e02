-- For nginx: one limit on the address, and two on the phone number in a JSON body.
local cjson = require("cjson.safe")

return function(settings)
  local periods = { 60, 60, 86400 }
  local counts = { settings.plenty, settings.count, settings.count }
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

  return sms
end
