-- A small blocking HTTP/1.1 client, for loopback.
local socket = require("socket")

local http = {}
local Connection = {}
Connection.__index = Connection

local tls_contexts = {} -- by the authority's file; one costs more to make than a handshake

-- With `ca_file`, speaks TLS. Raises if it cannot connect, as the methods do if the connection breaks.
function http.connect(port, ca_file)
  local stream = assert(socket.tcp4())
  stream:settimeout(120)
  assert(stream:connect("127.0.0.1", port))
  stream:setoption("tcp-nodelay", true)
  if ca_file then
    local ssl, settings = require("ssl"), { mode = "client", protocol = "any", verify = "peer", cafile = ca_file }
    tls_contexts[ca_file] = tls_contexts[ca_file] or assert(ssl.newcontext(settings))
    stream = assert(ssl.wrap(stream, tls_contexts[ca_file]))
    stream:settimeout(120)
    assert(stream:dohandshake())
  end
  return setmetatable({ stream = stream, port = port }, Connection)
end

-- Reads up to the blank line. Returns the first line, and the headers by their names in lower case.
function http.read_head(stream)
  local first, headers = assert(stream:receive("*l")), {}
  while true do
    local name, value = assert(stream:receive("*l")):match("^([^:]+):%s*(.*)$")
    if not name then
      return first, headers
    end
    headers[name:lower()] = value
  end
end

-- Passes each piece of a body to `take`.
function http.read_body(stream, headers, take)
  if headers["transfer-encoding"] == "chunked" then
    repeat
      local size = tonumber(assert(stream:receive("*l")), 16)
      take(assert(stream:receive(size + 2)):sub(1, size))
    until size == 0
  elseif tonumber(headers["content-length"] or 0) > 0 then
    take(assert(stream:receive(tonumber(headers["content-length"]))))
  end
end

-- `request` has `path`, and may have `method`, `headers`, `body` and `sink`, which takes a 200's body in pieces.
-- Returns { status, headers, body }.
function Connection:request(request)
  local body, pieces = request.body or "", {}
  local lines = {
    ("%s %s HTTP/1.1"):format(request.method or "GET", request.path),
    "Host: 127.0.0.1:" .. self.port,
    "Content-Length: " .. #body,
  }
  for name, value in pairs(request.headers or {}) do
    table.insert(lines, name .. ": " .. value)
  end
  assert(self.stream:send(table.concat(lines, "\r\n") .. "\r\n\r\n" .. body))

  local first, headers = http.read_head(self.stream)
  local status = tonumber(first:match("^HTTP/1%.%d (%d+)"))
  if request.method ~= "HEAD" then
    http.read_body(self.stream, headers, status == 200 and request.sink or function(piece)
      table.insert(pieces, piece)
    end)
  end
  return { status = status, headers = headers, body = table.concat(pieces) }
end

function Connection:close()
  self.stream:close()
end

-- One plain request on its own connection. Returns the reply, or nil and the cause.
function http.fetch(port, path, method)
  local ok, reply = pcall(function()
    local connection = http.connect(port)
    local reply = connection:request({ path = path, method = method })
    connection:close()
    return reply
  end)
  return ok and reply or nil, not ok and reply or nil
end

return http
