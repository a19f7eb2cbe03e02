-- For wrk: the proxy's load.lua, but each lease that a reply gives is finished by a later request.
-- luacheck: globals request response
dofile(debug.getinfo(1, "S").source:match("^@(.*)/") .. "/../proxy/load.lua")

local admission, leases = request, {}
local head

function request()
  local lease = table.remove(leases)
  if not lease then return admission() end
  head = head or admission():match("^.-Content%-Length: "):gsub("/v1/admit", "/v1/finish")
  local body = '{"lease":"' .. lease .. '","outcome":"success"}'
  return head .. #body .. "\r\n\r\n" .. body
end

function response(status, _, body)
  if status == 200 and not body:find('"lost":false', 1, true) then
    leases[#leases + 1] = assert(body:match('"lease":"(.-)"'), "an admission gave no lease")
  end
end
