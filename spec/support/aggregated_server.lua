-- Serves an aggregated API over TLS, for ever. It forks for each connection, so that an answer may block.
local http = require("spec.support.http")
local json = require("spec.support.json")
local signal = require("posix.signal")
local socket = require("socket")
local ssl = require("ssl")
local unistd = require("posix.unistd")
local url = require("socket.url")

-- Clients take an empty list of resources for a broken API.
local function discovery(group_version)
  local resource = { name = "pods", singularName = "", namespaced = true, kind = "PodMetrics", verbs = { "list" } }
  return { kind = "APIResourceList", apiVersion = "v1", groupVersion = group_version, resources = { resource } }
end

local function serve(settings, client, answer)
  local log = assert(io.open(settings.folder .. "/requests", "ab"))
  while true do
    local target = url.unescape(http.read_head(client):match("^%S+ (%S+)"):gsub("%+", " "))
    local group_version, rest = target:match("^/apis/([^/]+/[^/?]+)([^?]*)")
    local status, body = 404, nil
    if rest == "" then
      status, body = 200, discovery(group_version)
    elseif rest then
      log:write(target .. "\n")
      log:flush()
      status, body = answer(group_version, rest, target:match("[?&]labelSelector=([^&]*)") or "")
    end
    body = json.encode(body or { kind = "Status", apiVersion = "v1", code = status, message = "no such metric" })
    local head = "HTTP/1.1 %d -\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    assert(client:send(head:format(status, #body) .. body))
  end
end

-- `answer(group_version, path, label_selector)` returns a status and a body.
return function(settings, answer)
  local listener = assert(socket.bind("127.0.0.1", settings.port, 256))
  local tls = { mode = "server", protocol = "any", certificate = settings.cert, key = settings.key }
  signal.signal(signal.SIGCHLD, signal.SIG_IGN)
  while true do
    local client = listener:accept()
    if client and unistd.fork() == 0 then
      client:setoption("tcp-nodelay", true)
      local stream = ssl.wrap(client, tls)
      print(stream:dohandshake() and select(2, pcall(serve, settings, stream, answer)))
      unistd._exit(0)
    elseif client then
      client:close()
    end
  end
end
