-- The base of every cloud that the conformance suite runs against: a loopback server that records calls and can
-- mishandle them on demand. A subclass provides:
--
--   provider, env, flags   how to start the provider against it
--   discovery              the --node-group-auto-discovery value that finds groups made with `discovered`
--   route(request)         { name, kind, group, run }, where run() gives the reply. The kinds are sign_in, list,
--                          machines, facts, operation, grow, remove and shrink
--   refusal(how)           its reply for "throttled" or "denied"
--   add_group(spec), delete_group(name), id(name), target(name), running(name), settle(), starve(name)
local class = require("pl.class")
local model = require("spec.providers.support.model")
local server = require("spec.providers.support.server")
local socket = require("socket")

local Cloud = class()

Cloud.crowd = 500 -- groups, for the test of batching

function Cloud:_init(tls)
  self.calls, self.mishaps, self.violations, self.secrets, self.skipped = {}, {}, {}, {}, 0
  -- Machines that the cloud chose to delete because the target was below their number.
  self.victims = {}
  self.server = server.start(function(request)
    self:handle(request)
  end, tls)
  self.url = self.server.url
  self.check_exchange = model.watch(self)
end

-- On the provider's clock.
function Cloud:now()
  return socket.gettime() + self.skipped
end

-- The value of a --nodes flag.
function Cloud:nodes_flag(min, max, name)
  return ("%d:%d:%s"):format(min, max, self:id(name))
end

-- A new value that must never be printed.
function Cloud:secret(kind)
  local plain = ("%s%dq%d"):format(kind, #self.secrets, math.random(1e9))
  table.insert(self.secrets, plain)
  return plain .. "+/="
end

-- Ends the request with this reply, as the real cloud would.
function Cloud.refuse(_, reply)
  error({ reply = reply })
end

-- For what the cloud's API description forbids, and a correct provider never sends.
function Cloud.insist(_, condition, complaint)
  return condition or error({ violation = complaint })
end

function Cloud:insist_on_fields(fields, required, optional)
  for name in required:gmatch("%S+") do
    self:insist(fields[name], name .. " is required")
  end
  for name in pairs(fields) do
    local known = (" %s %s "):format(required, optional or ""):find(" " .. name:gsub("%.%d+", ".N") .. " ", 1, true)
    self:insist(known, name .. " is not a parameter of this call")
  end
end

local MISHAPS = {
  lose_request = function() end,
  lose_answer = function(_, call)
    call.run()
  end,
  garbled = function()
    return { 200, '{"items": [<', garbled = true }
  end,
  hollow = function()
    return { 200, "{}", garbled = true }
  end,
  -- Answers with the present state, but only when `release` is called.
  hold = function(self, call, request)
    local reply = call.run()
    self.held = function()
      request.answer(reply)
    end
    return "held"
  end,
}

-- Mishandles the next `times` calls (default: all) of the kinds listed, about `group` if one is given. `how` is a key
-- of MISHAPS, one for `refusal`, or a function like those in MISHAPS.
function Cloud:mishandle(kinds, how, times, group)
  table.insert(self.mishaps, { kinds = kinds, how = how, times = times or math.huge, group = group })
end

function Cloud:behave()
  self.mishaps = {}
end

function Cloud:release()
  self.held()
  self.held = nil
end

local function among(kinds, call)
  return not kinds or (" " .. kinds .. " "):find(" " .. call.kind .. " ", 1, true)
end

-- How many calls of the kinds listed have come, or of any kind.
function Cloud:count(kinds)
  local count = 0
  for _, call in ipairs(self.calls) do
    count = count + (among(kinds, call) and 1 or 0)
  end
  return count
end

function Cloud:reply_to(request)
  local call = self:route(request)
  call.at, call.request = self:now(), request
  table.insert(self.calls, call)
  for _, mishap in ipairs(self.mishaps) do
    if mishap.times > 0 and among(mishap.kinds, call) and (not mishap.group or mishap.group == call.group) then
      mishap.times = mishap.times - 1
      local act = MISHAPS[mishap.how] or type(mishap.how) == "function" and mishap.how
      if act then
        return act(self, call, request)
      end
      return self:refusal(mishap.how, call)
    end
  end
  return call.run()
end

function Cloud:handle(request)
  -- A reply that is held back is checked when it is sent.
  local answer = request.answer
  function request.answer(reply)
    self.check_exchange(request, reply)
    answer(reply)
  end
  local ok, reply = pcall(self.reply_to, self, request)
  if not ok and not (type(reply) == "table" and reply.reply) then
    local complaint = type(reply) == "table" and reply.violation or reply
    table.insert(self.violations, ("%s %s: %s"):format(request.method, request.path, complaint))
    reply = { reply = { 400, "", garbled = true } }
  end
  reply = not ok and reply.reply or reply
  if reply == "held" then
    self.check_exchange(request)
  else
    request.answer(reply)
  end
end

return Cloud
