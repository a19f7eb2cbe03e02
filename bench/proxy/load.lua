-- For wrk. Arguments: a whole request, and the mark in it that stands for the caller's number.
local callers = 10000
local requests, last = {}, 0

function init(args)
  for caller = 1, callers do
    local place = math.random(caller)
    requests[caller] = requests[place]
    requests[place] = args[1]:gsub(args[2], ("%08d"):format(caller))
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
