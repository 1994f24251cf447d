-- An HTTP server on loopback that lives in the spec's own process, and answers only while the spec calls `serve`.
local free_port = require("spec.support.free_port")
local http = require("spec.support.http")
local json = require("spec.support.json")
local scope = require("spec.support.scope")
local socket = require("socket")
local url = require("socket.url")

local server = {}
local Server = {}
Server.__index = Server

-- A query or form as a table.
function server.parse_form(text)
  local fields = {}
  for name, value in (text or ""):gmatch("([^&=]+)=([^&]*)") do
    name = url.unescape(name)
    assert(not fields[name], name .. " is given twice")
    fields[name] = url.unescape((value:gsub("+", " ")))
  end
  return fields
end

function server.encode(text)
  return (tostring(text):gsub("[^%w%-%._~]", function(character)
    return ("%%%02X"):format(character:byte())
  end))
end

-- Sorted by name.
function server.format_form(fields)
  local names = {}
  for name in pairs(fields) do
    table.insert(names, name)
  end
  table.sort(names)
  for index, name in ipairs(names) do
    names[index] = server.encode(name) .. "=" .. server.encode(fields[name])
  end
  return table.concat(names, "&")
end

-- `handle(request)` must see to it that `request.answer(reply)` is called, then or later. A request has `method`,
-- `target`, `path`, `query`, `headers` and `body`. A reply is { status, body, headers }, where a table for a body is
-- sent as JSON; no reply cuts the connection. With `tls` ({ cert, key }), it speaks HTTPS.
function server.start(handle, tls)
  local port = free_port()
  local listener = assert(socket.bind("127.0.0.1", port, 128))
  local self = setmetatable({ handle = handle, tls = tls, listener = listener, streams = { listener } }, Server)
  self.host = "127.0.0.1:" .. port
  self.url = (tls and "https://" or "http://") .. self.host
  scope.defer(function()
    for _, stream in ipairs(self.streams) do
      stream:close()
    end
  end)
  return self
end

function Server:drop(stream)
  stream:close()
  for index, known in ipairs(self.streams) do
    if known == stream then
      table.remove(self.streams, index)
    end
  end
end

function Server:accept()
  local stream = assert(self.listener:accept())
  stream:setoption("tcp-nodelay", true)
  if self.tls then
    local settings = { mode = "server", protocol = "any", certificate = self.tls.cert, key = self.tls.key }
    stream = assert(require("ssl").wrap(stream, settings))
  end
  stream:settimeout(60)
  table.insert(self.streams, stream)
  if self.tls and not stream:dohandshake() then
    self:drop(stream)
  end
end

local function send(stream, reply)
  local body = type(reply[2]) == "table" and json.encode(reply[2]) or reply[2] or ""
  local lines = { ("HTTP/1.1 %d Fake"):format(reply[1]), "Content-Length: " .. #body }
  for name, value in pairs(reply[3] or {}) do
    table.insert(lines, name .. ": " .. value)
  end
  stream:send(table.concat(lines, "\r\n") .. "\r\n\r\n" .. body)
end

function Server:take_request(stream)
  local request = { body = "", stream = stream }
  local whole = pcall(function()
    local first
    first, request.headers = http.read_head(stream)
    request.method, request.target = first:match("^(%u+) (%S+) HTTP/1%.1$")
    http.read_body(stream, request.headers, function(piece)
      request.body = request.body .. piece
    end)
  end)
  if not whole then
    return self:drop(stream)
  end
  request.path = request.target:match("^[^?]*")
  request.query = server.parse_form(request.target:match("%?(.*)"))
  function request.answer(reply)
    if reply then
      send(stream, reply)
    else
      self:drop(stream)
    end
  end
  self.handle(request)
end

-- Serves those of its streams that are in `ready`, a result of socket.select.
function Server:take(ready)
  for _, stream in ipairs({ unpack(self.streams) }) do
    if ready[stream] and stream == self.listener then
      self:accept()
    elseif ready[stream] then
      self:take_request(stream)
    end
  end
end

-- Waits up to `seconds` for something to do. Returns whether there was anything.
function Server:serve(seconds)
  local ready = socket.select(self.streams, nil, seconds)
  self:take(ready)
  return ready[1] ~= nil
end

return server
