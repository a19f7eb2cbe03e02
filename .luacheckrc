std = "lua51"
max_line_length = 110
read_globals = { "redis", "cmsgpack", "struct", "KEYS", "ARGV" }
files["bench/proxy/sms.lua"] = { std = "ngx_lua" }
files["bench/proxy/load.lua"] = { globals = { "wrk", "init", "request", "done" } }
