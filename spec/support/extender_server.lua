-- A program that is a kube-scheduler filter extender. For each pod it prints the nodes that passed the scheduler's own
-- filters, as a line of JSON, and rejects them all.
-- Usage: luajit spec/support/extender_server.lua PORT
local http = require("spec.support.http")
local json = require("spec.support.json")
local socket = require("socket")

local function serve(client)
  local body, _, headers = "", http.read_head(client)
  http.read_body(client, headers, function(piece)
    body = body .. piece
  end)
  local request = json.decode(body)
  print(json.encode({ uid = request.Pod.metadata.uid, nodes = request.NodeNames }))
  local reply = '{"NodeNames":[]}'
  client:send(("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s"):format(#reply, reply))
end

local listener = assert(socket.bind("127.0.0.1", tonumber(arg[1])))
io.stdout:setvbuf("line")
io.stderr:write("listening\n")
while true do
  local client = assert(listener:accept())
  local ok, problem = pcall(serve, client)
  if not ok then
    io.stderr:write(problem, "\n")
  end
  client:close()
end
