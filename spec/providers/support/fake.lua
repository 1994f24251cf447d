-- The base of the clouds that exist only in memory: their groups, machines and credentials. A subclass adds the wire
-- protocol, and `provider_id(group, machine)` and `give_up(group)`, which reports that an order cannot be filled.
local Cloud = require("spec.providers.support.cloud")
local class = require("pl.class")
local tablex = require("pl.tablex")

local Fake = class(Cloud)

Fake.credential_lifetime = 3600

function Fake:_init(tls)
  Cloud._init(self, tls)
  self.groups, self.machines_made, self.issued = {}, 0, {}
end

-- `spec` has `name`, and may have `size`, `min`, `max`, `discovered`, `labels`, `taints` (key to "value:Effect"),
-- `resources`, `options`, `price`, `spot` and whatever the subclass takes. Its machines have 4 CPUs and 16 GiB.
function Fake:add_group(spec)
  local group = tablex.union({ size = 0, min = 0, max = 10, machines = {}, version = 0 }, spec)
  group.target = group.size
  for _ = 1, group.size do
    self:launch(group, "running")
  end
  self.groups[group.name] = group
  return group
end

function Fake:delete_group(name)
  self.groups[name] = nil
end

-- The time that it writes into replies, in whole seconds.
function Fake.wall()
  return os.time()
end

function Fake.id(_, name)
  return name
end

function Fake:sorted_groups(wanted)
  local groups = {}
  for _, group in tablex.sort(self.groups) do
    table.insert(groups, (not wanted or wanted(group)) and group or nil)
  end
  return groups
end

-- The states are creating, running, failed and deleting.
function Fake:launch(group, state, name)
  self.machines_made = self.machines_made + 1
  table.insert(group.machines, { number = self.machines_made, state = state, name = name })
end

function Fake.count_machines(_, group, state)
  return #tablex.filter(group.machines, function(machine)
    return machine.state == state or not state and machine.state ~= "deleting"
  end)
end

function Fake:target(name)
  return self.groups[name].target
end

function Fake:running(name)
  local group, ids = self.groups[name], {}
  for _, machine in ipairs(group.machines) do
    table.insert(ids, machine.state == "running" and self:provider_id(group, machine) or nil)
  end
  table.sort(ids)
  return ids
end

-- From now on the group's orders fail. Returns some of the words that the cloud will use.
function Fake:starve(name)
  self.groups[name].starved = true
  return self.out_of_capacity
end

function Fake:feed(name)
  self.groups[name].starved = nil
end

-- As if an operator had done it.
function Fake:resize(name, size)
  self.groups[name].target = size
end

function Fake:settle_group(group)
  group.machines = tablex.filter(group.machines, function(machine)
    return machine.state ~= "deleting"
  end)
  while #group.machines > group.target do
    table.insert(self.victims, self:provider_id(group, table.remove(group.machines, 1)))
  end
  if group.starved then
    return self:give_up(group)
  end
  while #group.machines < group.target do
    self:launch(group, "creating")
  end
  for _, machine in ipairs(group.machines) do
    machine.state = machine.state == "creating" and "running" or machine.state
  end
end

-- Finishes whatever has been asked for.
function Fake:settle()
  for _, group in pairs(self.groups) do
    self:settle_group(group)
  end
end

-- Until `catch_up`, reads show the groups as they are now.
function Fake:lag()
  self.frozen = tablex.deepcopy(self.groups)
end

function Fake:catch_up()
  self.frozen = nil
end

-- Makes a route's call. `run` gives the reply, from `self.groups`.
function Fake:call(name, kind, group, run)
  local reads = kind == "list" or kind == "machines"
  return {
    name = name,
    kind = kind,
    group = group,
    run = function()
      local current = self.groups
      self.groups = reads and self.frozen or current
      local ok, reply = pcall(run)
      self.groups = current
      return ok and reply or error(reply, 0)
    end,
  }
end

-- One page of `items` after `offset`, and the next page's offset if there is one.
function Fake:page(items, offset, size)
  offset, size = tonumber(offset) or 0, math.min(size, self.page_size or size)
  return tablex.sub(items, offset + 1, offset + size), offset + size < #items and offset + size or nil
end

-- Temporary credentials: { id, secret, token, expiration }.
function Fake:issue()
  local issued = { secret = self:secret("secret"), token = self:secret("token") }
  issued.id = "TEMPORARY" .. #self.secrets
  issued.expires = self:now() + self.credential_lifetime
  issued.expiration = os.date("!%Y-%m-%dT%H:%M:%SZ", self:wall() + self.credential_lifetime)
  self.issued[issued.id], self.issued[issued.token] = issued, issued
  return issued
end

-- The credentials with this key id or token, unless they are unknown or revoked.
function Fake:credentials(name)
  local issued = self.issued[name or ""]
  self:insist(not issued or self:now() < (issued.expires or math.huge), "the credentials have expired")
  return not self.refuses_everyone and issued or nil
end

function Fake:revoke()
  self.issued = {}
end

return Fake
