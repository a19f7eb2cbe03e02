-- For wrk. Arguments: a file with a whole request, the mark in it that stands for the caller's
-- number, and how many callers there are.
local requests, last, callers = {}, 0, 0

function init(args)
  local text = assert(io.open(args[1], "rb")):read("*a")
  callers = tonumber(args[3])
  for caller = 1, callers do
    local place = math.random(caller)
    requests[caller] = requests[place]
    requests[place] = text:gsub(args[2], ("%08d"):format(caller))
  end
  print("ready")
  io.flush()
end

function request()
  last = last % callers + 1
  return requests[last]
end

function done(summary, latency)
  local errors = summary.errors
  print(('{"admitted":%d,"refused":%d,"errors":%d,"seconds":%f,"p99_us":%d}'):format(
    summary.requests - errors.status,
    errors.status,
    errors.connect + errors.read + errors.write + errors.timeout,
    summary.duration / 1e6,
    latency:percentile(99)))
end
